// The order in which to eliminate levels: always one that has the fewest neighbours. Chains, trees
// and bands go first, with little fill, and a well-connected core is left for last.
#pragma once

#include "effects/sparse_rows.hpp"
#include "runtime/job.hpp"

namespace linregc {

struct EliminationOrder {
  std::vector<std::int32_t> levels;
  SparsePattern neighbours;  // of each of those, when its turn comes
  bool is_final = false;     // more work would not lengthen it
};

// Each row of `cliques` lists levels that are all neighbours. It stops at the bound on the fill, or
// before finding the order and factoring in it would visit more than `max_work` entries.
EliminationOrder order_by_minimum_degree(const SparsePattern& cliques, Index levels,
                                         double max_work, Job& job);

}  // namespace linregc
