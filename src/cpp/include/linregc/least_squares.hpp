// Least squares by the normal equations.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linregc/common.hpp"

namespace linregc {

// How standard errors are estimated. The robust kinds weigh each squared residual by 1 (hc0),
// n / dof (hc1), 1 / (1 - leverage) (hc2) or 1 / (1 - leverage)^2 (hc3). A row of leverage 1 has no
// residual to learn from, and takes the fit's sigma^2 instead. hac is Newey and West's, in row
// order.
enum class Covariance : std::uint8_t { classical, hc0, hc1, hc2, hc3, hac };

// The options that define a regression, which minimises
//   sum of w[i] * (y[i] - x[i] * coef - intercept)^2  +  alpha * |coef|^2.
struct RegressionOptions : RunOptions {
  // One for each row, none negative. A row of weight 0 is ignored, whatever it holds.
  MatrixView sample_weight;
  double alpha = 0;
  bool fit_intercept = true;
};

struct LeastSquaresOptions : RegressionOptions {
  Covariance covariance = Covariance::classical;
  // No coefficient may be negative. The fit then has no standard errors, and its rank counts those
  // that are not 0.
  bool positive = false;
  Index lags = -1;  // for hac; -1 means floor(4 (n / 100)^(2/9))
  // Columns of keys, each with one for every row of X, skipped rows included. Errors allow for any
  // correlation within the clusters of one column, or of each of two.
  std::vector<const Index*> cluster;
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

// The variance of the fitted mean of target t at a point x is
//   (scale[t] * |root * [1, x - centre]|)^2.
// A square root of the covariance loses half the digits that the covariance itself would.
struct Uncertainty {
  std::vector<double> centre;  // one for each feature
  // Matrices of features + 1 columns, row after row: one for all targets if `shared_root`, else one
  // for each. Empty where standard errors have no meaning.
  std::vector<double> root;
  std::vector<double> scale;  // one for each target
  std::vector<double> sigma;  // one for each target: the noise in an observation of weight 1
  bool shared_root = true;
  // So many last rows of each root subtract their squares, as two-way clusters need.
  Index negative_rows = 0;
  // A row [a, r, v] of features + 2 numbers for each dependency among the columns. The data say
  // nothing about a point unless |v . (x - centre)| <= a + r * sum of |v[j] * (x[j] - centre[j])|.
  std::vector<double> constraints;
  // Empty unless a target is met to within its rounding. Then, for each target, how far that
  // rounding alone could move the intercept and each coefficient: no test should claim more.
  std::vector<double> resolution;
};

// An absorbed factor's levels, in the order of their keys.
struct Effects {
  std::vector<Index> rows;     // a row of X that has each
  std::vector<double> values;  // targets x levels; a prediction adds its level's
};

struct LeastSquaresFit : LinearModel {
  // Shaped like coef and intercept. NaN for ridge, for a dependent column, and with no degrees of
  // freedom left.
  std::vector<double> coef_stderr;
  std::vector<double> intercept_stderr;
  std::vector<double> in_sample_error;  // one for each target: the weighted mean squared residual
  std::vector<double> r2;               // one for each target
  // One for each target, and NaN where there are no standard errors. F tests that the model is a
  // constant, or zero if it has none, with the fit's covariance.
  std::vector<double> f_statistic;
  std::vector<double> log_likelihood;
  std::vector<double> vif;      // one for each feature; infinite for a dependent one
  std::vector<Index> clusters;  // how many there are in each column
  Index lags = 0;
  std::vector<Effects> effects;
  std::vector<double> r2_within;  // with `effects`: for each target, of what the factors leave
  // The model has an intercept, or the features add up to a constant. If not, r2 is uncentred.
  bool has_constant = true;
  Index n_samples = 0;           // rows of positive weight
  Index rank = 0;                // the intercept not counted
  Index degrees_of_freedom = 0;  // n_samples less the rank and the intercept
  // An estimate of the condition number of X, centred and scaled; infinite below full rank.
  double condition = 0;
  std::vector<Index> dependent_columns;  // all that take part in a dependency, ascending
  // Those of the options' that were fixed at 0, ascending. Their standard errors and vif are NaN,
  // and all else is as in the fit without them.
  std::vector<Index> base_columns;
  // 0 unless X is sparse and has too many columns for their cross products. Then it counts the
  // steps of the iterative solver, which reaches 1e-10; the rank is only an upper bound, and errors
  // are NaN.
  Index iterations = 0;
  Uncertainty uncertainty;
  // With keep_state, for Accumulator::import_state; empty for wide data.
  std::vector<double> state;
  std::string warning;  // empty, unless alpha is 0 and columns are dependent
  // Empty, unless the fit is an Accumulator's or is iterative, and may have fewer than 6 correct
  // digits.
  std::string accuracy_warning;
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
