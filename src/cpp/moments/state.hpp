// Moments as a flat array of doubles, in the layout that docs/saved-models.md gives.
#pragma once

#include <vector>

#include "moments/moments.hpp"

namespace linregc {

std::vector<double> to_state(const Moments& moments);

// Throws InputError, before it allocates anything, unless the sizes agree.
Moments from_state(const double* state, Index size);

struct StateSizes {
  Index features = 0;
  Index targets = 0;
  Index rows = 0;
};

// From the header alone, of a state that to_state() gave.
StateSizes state_sizes(const double* state, Index size);

}  // namespace linregc
