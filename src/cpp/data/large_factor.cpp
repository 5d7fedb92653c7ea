#include "data/large_factor.hpp"

#include "runtime/switches.hpp"

namespace linregc {
namespace {

// For each column, the nearest earlier one that some row has beside it, or -1.
using Neighbours = std::vector<std::int32_t>;

void add_neighbours(const kernels::SparseBlock& block, Neighbours& before) {
  for (Index i = 0; i < block.rows; ++i) {
    std::int32_t last = -1;
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at) {
      const auto col = static_cast<std::int32_t>(
          std::min(static_cast<std::uint32_t>(block.columns[at]), block.last_column));
      before[col] = std::max(before[col], last);
      last = col;
    }
  }
}

LevelRange longest_run(const Design& X, const Neighbours& before) {
  LevelRange longest;
  Index first = 0;
  for (Index col = 0; col < X.cols(); ++col) {
    first = std::max<Index>(first, X.is_stored_sparse(col) ? before[col] + 1 : col + 1);
    if (col + 1 - first > longest.count) longest = {first, col + 1 - first};
  }
  return longest;
}

// Ordinary sparse data shows in its first rows that it has no long run, so they are read in
// stretches that grow.
template <class IsLongEnough>
LevelRange longest_run_in_rows(const Design& X, const IsLongEnough& is_long_enough, Job& job) {
  constexpr Index kFirstStretch = 8 * kernels::kBlockRows;
  constexpr Index kGrowth = 16;
  Neighbours before(X.cols(), -1);
  SparseBuffer buffer;
  for (Index row = 0, stretch = kFirstStretch;; stretch *= kGrowth) {
    const Index end = std::min(X.rows(), row + stretch);
    for (; row < end; row += kernels::kBlockRows) {
      job.checkpoint();
      add_neighbours(X.read_sparse(row, std::min(kernels::kBlockRows, end - row), buffer), before);
    }
    const LevelRange run = longest_run(X, before);
    if (end == X.rows() || !is_long_enough(run)) return run;
  }
}

template <class IsLongEnough>
LevelRange long_enough_run(const Design& X, const IsLongEnough& is_long_enough, Job& job) {
  if (!X.is_sparse()) return {};
  const LevelRange run =
      X.has_csr() ? longest_run_in_rows(X, is_long_enough, job) : X.widest_factor();
  return is_long_enough(run) ? run : LevelRange();
}

}  // namespace

LevelRange find_large_factor(const Design& X, Job& job) {
  // If the other columns outnumber the rows, the products of the rows are the smaller problem.
  const auto is_long_enough = [&](const LevelRange& run) {
    const Index others = X.cols() - run.count;
    return others <= switches::sparse_cross_products.limit() &&
           (others < X.rows() || others <= switches::wide_by_columns.limit()) &&
           switches::levels_without_elimination.is_exceeded_by(run.count);
  };
  return long_enough_run(X, is_long_enough, job);
}

LevelRange find_levels(const Design& X, Job& job) {
  const auto is_long_enough = [](const LevelRange& run) {
    return switches::levels_without_elimination.is_exceeded_by(run.count);
  };
  return long_enough_run(X, is_long_enough, job);
}

}  // namespace linregc
