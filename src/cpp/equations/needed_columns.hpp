// A column that the rank test drops is kept if a target needs it.
#pragma once

#include <vector>

#include "equations/factorisation.hpp"
#include "moments/moments.hpp"

namespace linregc {

// The fewest of the factor's dependent columns, in the order to take them, that leave the others no
// more to explain of any target than chance or its own rounding would.
std::vector<Index> needed_columns(const Moments& moments, bool fit_intercept,
                                  const Factorisation& factor, Job& job);

}  // namespace linregc
