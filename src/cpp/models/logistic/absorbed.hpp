// Two classes with absorbed effects, which are fitted as a binomial model.
#pragma once

#include "data/dataset.hpp"
#include "linregc/logistic.hpp"

namespace linregc {

// It fills in all but the total weight, the null likelihood and the warnings. `class_weight` has
// the multiplier of each class.
LogisticFit logistic_with_effects(Dataset data, bool skips_rows,
                                  const std::vector<double>& class_weight,
                                  const LogisticOptions& options, Job& job);

}  // namespace linregc
