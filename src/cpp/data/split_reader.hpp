// Exact reading of any dataset: its dense columns as a panel, and the others as sparse rows.
#pragma once

#include "data/block_reader.hpp"

namespace linregc {

// Which of X's columns go in the panel. Unless X is sparse, all do. Otherwise it takes those that
// are stored dense, those with a shift, and those that a sample shows to be mostly filled. The
// data's levels are always sparse, and must have no shift. They take the last slots.
struct Split {
  Split(const Dataset& data, const Scaling& scaling);
  Split(const Split&) = delete;
  Split& operator=(const Split&) = delete;
  ~Split() = default;

  // The place among [1, X, y] of a column of the panel.
  [[nodiscard]] Index place_of(Index col) const {
    if (!is_sparse || col == 0) return col;
    return col <= length(dense_columns) ? 1 + dense_columns[col - 1] : col + length(sparse_columns);
  }
  [[nodiscard]] Index panel_columns() const { return 1 + dense.columns(); }

  const Dataset& whole;
  bool is_sparse;
  Dataset dense;
  Scaling dense_scaling;
  // These are empty unless X is sparse.
  std::vector<Index> dense_columns;
  std::vector<Index> sparse_columns;
  std::vector<std::int32_t> slot;  // each column's place among the sparse ones, or -1
  std::vector<double> scale;
  Index first_level_slot = 0;
};

class SplitReader {
 public:
  explicit SplitReader(const Split& split, WeightHook hook = {})
      : panel(split.dense, split.dense_scaling, Precision::double_double, split.panel_columns(),
              std::move(hook)),
        split_(split) {}

  const kernels::Block& read(Index row, Index count);
  // out = the combination `coef` of the columns [1, X, y], for the block that was last read.
  void combine(const DD* coef, kernels::Columns out);
  // The entry that row i of that block has among the data's levels, as `sparse` holds it.
  [[nodiscard]] OwnValue level(Index i) const {
    if (split_.whole.levels.is_empty()) return {};
    const Index last = sparse.starts[i + 1] - 1;
    if (last < sparse.starts[i] || sparse.columns[last] < split_.first_level_slot) return {};
    return {sparse.columns[last] - split_.first_level_slot, sparse.values[last]};
  }

  BlockReader panel;
  // Scaled, and times the same roots of the weights as the panel's rows. Columns count as slots.
  kernels::SparseBlock sparse{};

 private:
  const Split& split_;
  SparseBuffer stored_;
  SparseBuffer scaled_;
  std::vector<std::int32_t> columns_;  // of X, for each entry
  std::vector<DD> coef_;
};

}  // namespace linregc
