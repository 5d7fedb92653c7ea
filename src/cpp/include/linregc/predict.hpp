// Using a fitted regression on new data.
#pragma once

#include "linregc/common.hpp"

namespace linregc {

// Writes X * coef + intercept to `out`: X.rows x targets, row after row.
LINREGC_API void predict(const LinearModel& model, const MatrixView& X, double* out,
                         const RunOptions& options = {}, Missing missing = Missing::raise);

// Both are averages over the targets.
struct RegressionScore {
  double mean_squared_error = 0;
  double r2 = 0;  // about the mean of y; for a constant y, 1 if it is met exactly and otherwise 0
};

LINREGC_API RegressionScore evaluate(const LinearModel& model, const MatrixView& X,
                                     const MatrixView& y, const RunOptions& options = {});

// The mean squared error at each step of a history, in one pass over X. `steps` holds the targets
// of the first step, then those of the second, and so on.
LINREGC_API std::vector<double> squared_error_curve(const LinearModel& steps, const MatrixView& X,
                                                    const MatrixView& y,
                                                    const RunOptions& options = {});

}  // namespace linregc
