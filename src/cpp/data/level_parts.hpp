// A cut of the rows for work that keeps something for each level. It depends on the data alone, not
// on the threads.
#pragma once

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

constexpr Index kMaxLevelParts = 64;  // a power of two, so that parts can be joined in pairs

// Some consecutive rows, whose levels are all from `first_level` up to `end_level`.
struct LevelPart {
  [[nodiscard]] Index levels() const { return end_level - first_level; }

  // Calls visit(first row, row count) for each block of up to `height` rows, a divisor of
  // kernels::kBlockRows.
  template <class Visit>
  void for_each_block(Index height, Job& job, const Visit& visit) const {
    for (Index row = first_row; row < end_row; row += height) {
      if (row > first_row && (row - first_row) % kernels::kBlockRows == 0) job.checkpoint();
      visit(row, std::min(height, end_row - row));
    }
  }

  Index first_row = 0;
  Index end_row = 0;
  Index first_level = 0;
  Index end_level = 0;
};

Index total_levels(const std::vector<LevelPart>& parts);

// As many parts as can afford `width` sums of their own for each level that they meet. Rows that
// are sorted by level afford many. Without `of_row`, any row may have any level.
std::vector<LevelPart> cut_by_levels(const std::int32_t* of_row, Index rows, Index levels,
                                     Index width, Job& job);

}  // namespace linregc
