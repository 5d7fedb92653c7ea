// Light work on each of many rows, shared among threads.
#pragma once

#include <vector>

#include "linalg/panel.hpp"

namespace linregc {

// Enough for any number of threads that such work repays.
constexpr Index kPartsForLightWork = 64;

// Calls visit(part, first row, row count) for each block of rows.
template <class Visit>
void for_each_block_of(const RowParts& parts, Index rows, Job& job, const Visit& visit) {
  constexpr double kCyclesPerRow = 4;
  job.parallel_for(parts.count(), kCyclesPerRow * real(rows), [&](Index part) {
    parts.for_each_block(part, job, [&](Index row, Index count) { visit(part, row, count); });
  });
}

// Calls visit(first row, row count) for each block of rows, in any order.
template <class Visit>
void for_each_block_of(Index rows, Job& job, const Visit& visit) {
  for_each_block_of(RowParts(rows, kPartsForLightWork), rows, job,
                    [&](Index /*part*/, Index row, Index count) { visit(row, count); });
}

// The rows for which holds(row), in order.
template <class Condition>
std::vector<Index> rows_where(Index rows, Job& job, const Condition& holds) {
  const RowParts parts(rows, kPartsForLightWork);
  std::vector<std::vector<Index>> found(parts.count());
  for_each_block_of(parts, rows, job, [&](Index part, Index first, Index count) {
    std::array<Index, kernels::kBlockRows> kept;
    Index kept_count = 0;
    for (Index row = first; row < first + count; ++row) {
      kept[kept_count] = row;
      kept_count += holds(row) ? 1 : 0;
    }
    found[part].insert(found[part].end(), kept.begin(), kept.begin() + kept_count);
  });
  std::vector<Index> all;
  for (const std::vector<Index>& part : found) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace linregc
