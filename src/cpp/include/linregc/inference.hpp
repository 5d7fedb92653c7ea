// What follows from a fit's uncertainty, and each row's influence on it.
#pragma once

#include <vector>

#include "linregc/least_squares.hpp"

namespace linregc {

// One target's covariance of [intercept, coef], (features + 1) squared numbers. A negative variance
// makes its row and its column NaN.
LINREGC_API std::vector<double> parameter_covariance(const Uncertainty& uncertainty,
                                                     Index target = 0,
                                                     const RunOptions& options = {});

// Wald's chi-squared for R [intercept, coef] = q, given the `difference` of the two sides. Throws
// InputError if the fit cannot test that.
LINREGC_API double wald_statistic(const Uncertainty& uncertainty, const MatrixView& R,
                                  const std::vector<double>& difference, Index target = 0,
                                  const RunOptions& options = {});

// Writes the standard error of x . coef for each row x of X, as prediction_stderr does for a mean.
// Such a sum has no intercept, like the difference of two predictions.
LINREGC_API void contrast_stderr(const Uncertainty& uncertainty, const MatrixView& X, double* out,
                                 const RunOptions& options = {});

// The quantile of Student's t, or of the normal distribution if `freedom` is infinite. It is NaN
// unless 0 < probability < 1 and freedom >= 1.
LINREGC_API double t_quantile(double probability, double freedom);

// For each target in turn, a number for each row. Rows of weight 0 have no leverage and no
// residual.
struct Influence {
  LinearModel model;  // that they describe
  std::vector<double> residual;
  std::vector<double> leverage;
  std::vector<double> studentized;  // by the noise of the fit without that row
  std::vector<double> cooks_distance;
};

// Fits the rows again, since a leverage near 1 takes more digits than a fit keeps. alpha must be 0.
// With frequencies, a row's numbers are those of one of its repeats.
LINREGC_API Influence influence(const MatrixView& X, const MatrixView& y,
                                const RegressionOptions& options = {},
                                WeightKind weight_kind = WeightKind::relative);

}  // namespace linregc
