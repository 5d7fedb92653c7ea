// Regressions that outliers in y do not spoil: quantile regression, and Huber's.
#pragma once

#include "linregc/likelihood.hpp"

namespace linregc {

// For both, the covariance is hc0, hc1 or hac, or there are clusters. `automatic` is hc1. They have
// no likelihood, and with a penalty no standard errors. y has one column.

// It minimises the weighted mean of r (q - [r < 0]) over the residuals r, plus l1 * sum of |coef|.
struct QuantileOptions : RunOptions, ErrorOptions {
  MatrixView sample_weight;
  bool fit_intercept = true;
  double q = 0.5;  // between 0 and 1
  double l1 = 0;
};

struct QuantileFit : LikelihoodFit {
  double in_sample_error = 0;  // that mean
  // Half the width of the kernel that gives the residuals' density for the standard errors. It is 0
  // if the middle half of the residuals are equal, and there are then no standard errors.
  double bandwidth = 0;
};

// The minimum is exact, and at a vertex. The order of the rows does not change it.
LINREGC_API QuantileFit quantile(const MatrixView& X, const MatrixView& y,
                                 const QuantileOptions& options = {});

// It minimises, over the coefficients and a scale s,
//   sum of w (s + s H(r / s))  +  alpha * |coef|^2,
// where H(z) is z^2 up to |z| = epsilon, and 2 epsilon |z| - epsilon^2 beyond.
struct HuberOptions : RegressionOptions, ErrorOptions {
  double epsilon = 1.35;  // at least 1
};

struct HuberFit : LikelihoodFit {
  double in_sample_error = 0;  // the weighted mean squared residual
  // It is 0 if enough rows are fitted exactly, and there are then no standard errors.
  double scale = 0;
};

LINREGC_API HuberFit huber(const MatrixView& X, const MatrixView& y,
                           const HuberOptions& options = {});

}  // namespace linregc
