// Residuals in double-double, straight from the rows.
#pragma once

#include "linalg/blocks.hpp"
#include "linalg/moments.hpp"

namespace linregc {

// The frame, in the moments' units, in which their rows are best read again without rounding.
Frame exact_frame(const Moments& moments);

// Each row of `combinations` defines a residual r, as coefficients of the columns [1, X, y] in
// `frame`. The same row of the result holds the weighted sums of r * [1, X], then that of r^2.
// A float64 factor cannot use the last few of their 32 digits, and for it they are summed faster.
Matrix<DD> residual_products(const Dataset& data, const Frame& frame,
                             const Matrix<DD>& combinations, Precision factored_in, Job& job);

}  // namespace linregc
