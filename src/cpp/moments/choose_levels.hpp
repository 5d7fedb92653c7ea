// Keeps a large factor apart in moments whose rows come in chunks, or whose columns change.
// Elimination needs only that the levels' products with each other are 0, and the sums show that.
#pragma once

#include "moments/moments.hpp"

namespace linregc {

// Whether a column is so far from 0, for its spread, that it would lose digits as a level.
bool is_far_from_zero(const Moments& moments, Index col);

// The final moments, with the longest run of levels that these rows have.
Moments moments_of_chunk(Dataset data, Job& job);

// The longest run of levels that rearranged() may keep apart, for these features of `from`.
LevelRange levels_among(const Moments& from, const std::vector<Index>& features);

// The same rows and columns, with these levels in place of their own.
Moments with_levels(const Moments& from, const LevelRange& levels);

// Merges moments whose levels may differ. The result has the longest run that both allow.
Moments merge_with_any_levels(const Moments& a, const Moments& b);

}  // namespace linregc
