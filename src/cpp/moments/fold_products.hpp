// The cross products of folds whose rows are mixed together, from one pass over dense X in order.
#pragma once

#include "moments/cross_products.hpp"

namespace linregc {

// Whether that pass is quicker than gathering the rows of each fold in turn.
bool suits_fold_products(const Dataset& data, Index folds);

// As cross_products, for each fold. `fold_of_row` is negative just where the weight is 0.
std::vector<CrossProducts> fold_products(const Dataset& data,
                                         const std::vector<std::int32_t>& fold_of_row, Index folds,
                                         const Scaling& scaling, Precision precision, Job& job);

}  // namespace linregc
