// Dealing rows to folds at random.
#pragma once

#include <cstdint>
#include <vector>

#include "linregc/common.hpp"

namespace linregc {

constexpr std::int32_t kNoFold = -1;

// A fold for each of `rows` rows. The folds differ in size by at most one row.
std::vector<std::int32_t> deal_folds(Index rows, Index folds, std::uint64_t seed);

// The same for rows of classes that count from 0, each of which is shared as evenly. A row of a
// negative class gets kNoFold, and changes no other row's fold.
std::vector<std::int32_t> deal_folds_by_class(const std::vector<std::int32_t>& classes, Index folds,
                                              std::uint64_t seed);

}  // namespace linregc
