// The losses of the residual, y less the predictor, that outliers do not dominate.
#pragma once

#include <algorithm>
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

  // Epanechnikov's kernel.
  [[nodiscard]] double density_at(double residual) const {
    const double z = residual / scale;
    return 0.75 * std::max(0.0, 1 - (z * z)) / scale;
  }

  Kind kind;
  double shape;  // Huber's epsilon, or the quantile
  double scale;  // Huber's, or the kernel's bandwidth
  // The density at a row that a quantile passes through. Its residual is 0 by construction, so the
  // kernel's peak would overstate it.
  double usual_density = 0;
};

}  // namespace linregc
