// The float64 products of data with too many columns for a panel to stay in the L1 cache.
#pragma once

#include "linalg/dataset.hpp"

namespace linregc {

bool suits_slabs(const Dataset& data);

// The lower triangle of the weighted products of [1, X, y], in `frame`. Also counts the rows of
// positive weight.
Matrix<DD> slab_products(const Dataset& data, const Frame& frame, Index& rows, Job& job);

}  // namespace linregc
