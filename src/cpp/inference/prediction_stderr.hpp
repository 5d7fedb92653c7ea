// The standard error of a prediction, from a square root of the fit's covariance.
#pragma once

#include "data/dataset.hpp"
#include "linregc/estimates.hpp"

namespace linregc {

// As prediction_stderr. Returns whether the points were finite.
bool write_prediction_errors(const Uncertainty& uncertainty, const Design& points,
                             const Design& weights, double* out, Job& job);
// The same for an uncertainty that has `own`.
bool write_prediction_errors_by_rows(const Uncertainty& uncertainty, const Design& points,
                                     const Design& weights, double* out, Job& job);

}  // namespace linregc
