// The exact residual pass: in double-double, straight from the rows. scores.hpp is the float64 one.
#pragma once

#include "data/block_reader.hpp"

namespace linregc {

// Each row of `combinations` defines a residual r, as coefficients of the columns [1, X, y] in
// `scaling`. The same row of the result holds the weighted sums of r * [1, X], then that of r^2.
// A float64 factor cannot use the last few of their 32 digits, and for it they are summed faster.
// With `skipped`, each residual leaves out that one row, and the sums go on to r * y before r^2.
Matrix<DD> residual_products(const Dataset& data, const Scaling& scaling,
                             const Matrix<DD>& combinations, Precision factored_in, Job& job,
                             const Index* skipped = nullptr);

}  // namespace linregc
