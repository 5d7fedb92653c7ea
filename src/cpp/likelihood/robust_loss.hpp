// The losses of the residual, y less the predictor, that outliers do not dominate.
#pragma once

#include <cstdint>

namespace linregc {

struct RobustLoss {
  enum class Kind : std::uint8_t {
    huber,
    huber_inliers,  // the same, but outliers add nothing to the gradient
    // These serve the standard errors of a quantile. The curvature is a kernel's density. Where
    // rows are independent, each score is replaced by its standard deviation.
    quantile,
    quantile_of_independent_rows
  };

  [[nodiscard]] bool is_huber() const { return kind <= Kind::huber_inliers; }

  Kind kind;
  double shape;  // Huber's epsilon, or the quantile
  double scale;  // Huber's, or the kernel's bandwidth
};

}  // namespace linregc
