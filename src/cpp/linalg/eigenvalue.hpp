// The largest eigenvalue of a matrix that is known only by its products.
#pragma once

#include <functional>

#include "linregc/common.hpp"

namespace linregc {

// For a positive semi-definite A of moderate entries, where multiply(v, out) sets out = A v. The
// estimate is never too high by more than rounding, and is typically right to six digits.
double largest_eigenvalue(Index size, const std::function<void(const double*, double*)>& multiply);

}  // namespace linregc
