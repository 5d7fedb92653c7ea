// The cross products of sparse X, in a time that follows its entries.
#pragma once

#include "moments/cross_products.hpp"

namespace linregc {

CrossProducts sparse_products(const Dataset& data, const Scaling& scaling, Job& job,
                              const std::function<WeightHook()>& make_hook);

}  // namespace linregc
