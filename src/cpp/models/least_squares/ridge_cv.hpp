// Cross-validated ridge under the squared loss.
#pragma once

#include "linregc/cross_validation.hpp"
#include "runtime/job.hpp"

namespace linregc {

// `given` is empty for a grid of its own.
RidgeCvFit ridge_cv_by_squares(const MatrixView& X, const MatrixView& y,
                               const std::vector<double>& given, const RidgeCvOptions& options,
                               Job& job);

}  // namespace linregc
