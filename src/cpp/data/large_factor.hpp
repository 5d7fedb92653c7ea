// Finds the columns of X to eliminate.
#pragma once

#include "data/dataset.hpp"

namespace linregc {

// The longest run of levels: a factor's dummies, or the same one-hot in sparse rows. It is empty if
// that is too short to repay eliminating, or leaves too many other columns for their products.
LevelRange find_large_factor(const Design& X, Job& job);

// The same, however many other columns it leaves.
LevelRange find_levels(const Design& X, Job& job);

// The same data, whose moments will keep that run apart.
inline Dataset with_large_factor(Dataset data, Job& job) {
  data.levels = find_large_factor(data.X, job);
  return data;
}

}  // namespace linregc
