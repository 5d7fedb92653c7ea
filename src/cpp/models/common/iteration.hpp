// What the iterative algorithms share: a starting point, and a record of their steps.
#pragma once

#include "linregc/common.hpp"

namespace linregc {

// Throws unless `init` is empty, or finite weights for these features and targets.
void require_init(const LinearModel& init, Index features, Index targets, bool fit_intercept);

// Adds a step's weights after those of the steps so far.
void append_step(LinearModel& steps, const LinearModel& weights);

}  // namespace linregc
