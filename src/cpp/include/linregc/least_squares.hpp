// Least squares by the normal equations.
#pragma once

#include <vector>

#include "linregc/estimates.hpp"

namespace linregc {

// The options that define a regression, which minimises
//   sum of w[i] * (y[i] - x[i] * coef - intercept)^2  +  alpha * |coef|^2.
struct RegressionOptions : RunOptions {
  // One for each row, none negative. A row of weight 0 is ignored, whatever it holds.
  MatrixView sample_weight;
  double alpha = 0;
  bool fit_intercept = true;
};

struct LeastSquaresOptions : RegressionOptions, ErrorOptions {
  // No coefficient may be negative. The fit then has no standard errors, and its rank counts those
  // that are not 0.
  bool positive = false;
  // Factors whose dummies are fitted too, and reported as `effects`. They take the intercept's
  // place.
  std::vector<const Index*> absorb;
  // Columns to fix at 0 if they take part in a dependency once the factors are absorbed, such as
  // those of a base level. They are taken in this order, and only so many as leave the rank as it
  // is. They are ignored without `absorb`, and with ridge, whose solution is unique.
  std::vector<Index> base_columns;
  // Also return the moments that the fit was made from, so that an Accumulator can add to them.
  // Unless X is well conditioned, that takes sums in double-double, which are slower.
  bool keep_state = false;
};

// An absorbed factor's levels, in the order of their keys.
struct Effects {
  std::vector<Index> rows;     // a row of X that has each
  std::vector<double> values;  // targets x levels; a prediction adds its level's
};

// It warns of its rank if alpha is 0 and columns are dependent. It warns of its accuracy if it is
// an Accumulator's or is iterative, and may have fewer than 6 correct digits.
struct LeastSquaresFit : Estimates {
  std::vector<double> in_sample_error;  // one for each target: the weighted mean squared residual
  std::vector<double> r2;               // one for each target
  // One for each target, and NaN where there are no standard errors. F tests that the model is a
  // constant, or zero if it has none, with the fit's covariance.
  std::vector<double> f_statistic;
  std::vector<double> vif;  // one for each feature; infinite for a dependent one
  std::vector<Effects> effects;
  // Empty unless the rows fall into separate parts, or the factors depend on each other in some
  // other way. Then it has rows with a number for every level of one factor after another. A
  // prediction means nothing unless, in each row, the sum of its levels' numbers rounds to 0.
  std::vector<double> separate_parts;
  std::vector<double> r2_within;  // with `effects`: for each target, of what the factors leave
  // The model has an intercept, or the features add up to a constant. If not, r2 is uncentred.
  bool has_constant = true;
  Index rank = 0;  // the intercept not counted
  // An estimate of the condition number of X, centred and scaled; infinite below full rank.
  double condition = 0;
  // Those of the options' that were fixed at 0, ascending. Their standard errors and vif are NaN,
  // and all else is as in the fit without them.
  std::vector<Index> base_columns;
  // 0 unless X is sparse and has too many columns for their cross products. Then it counts the
  // steps of the iterative solver, which reaches 1e-10; the rank is only an upper bound, and errors
  // are NaN.
  Index iterations = 0;
  // With keep_state, for Accumulator::import_state; empty for wide data.
  std::vector<double> state;
};

// y has one column for each target. Of solutions that fit equally well, returns that of least
// |coef|. X may have no columns, if there is an intercept or a factor to absorb.
LINREGC_API LeastSquaresFit least_squares(const MatrixView& X, const MatrixView& y,
                                          const LeastSquaresOptions& options = {});

// Writes the standard error of each prediction to `out`, X.rows x targets. With `weight`, which has
// one row or X.rows, it is that of a new observation of that weight; without, that of the mean.
// It is NaN at a point that the fit cannot estimate.
LINREGC_API void prediction_stderr(const Uncertainty& uncertainty, const MatrixView& X,
                                   const MatrixView& weight, double* out,
                                   const RunOptions& options = {});

}  // namespace linregc
