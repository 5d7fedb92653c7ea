// A quantile of some numbers.
#pragma once

#include "data/design.hpp"
#include "runtime/job.hpp"

namespace linregc {

// The least value that, with those below it, has at least the share q of the weight. The weights
// may be left out.
double weighted_quantile(const std::vector<double>& values, const Design& weights, double q,
                         Job& job);

}  // namespace linregc
