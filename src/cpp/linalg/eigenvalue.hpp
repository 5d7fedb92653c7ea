// The largest eigenvalue of a matrix that is known only by its products.
#pragma once

#include <functional>

#include "linregc/common.hpp"

namespace linregc {

// The largest eigenvalue, between `low` and `high`, of a symmetric tridiagonal matrix. Row k has
// off_diagonal[k] to the left of diagonal[k].
double largest_eigenvalue(const std::vector<double>& diagonal,
                          const std::vector<double>& off_diagonal, double low, double high);

// For a positive semi-definite A of moderate entries, where multiply(v, out) sets out = A v. The
// estimate is never too high by more than rounding, and is typically right to six digits.
double largest_eigenvalue(Index size, const std::function<void(const double*, double*)>& multiply);

}  // namespace linregc
