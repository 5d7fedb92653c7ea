#include "data/split_reader.hpp"

namespace linregc {

Split::Split(const Dataset& data, const Scaling& scaling)
    : whole(data), is_sparse(data.X.is_sparse()), dense(data), dense_scaling(scaling) {
  if (!is_sparse) return;
  constexpr Index kSample = 64;
  std::vector<Index> filled(data.X.cols());
  SparseBuffer buffer;
  const Index spacing = divide_up(data.rows(), kSample);
  for (Index row = 0; row < data.rows(); row += spacing)
    data.X.for_each_entry(row, 1, buffer,
                          [&](Index /*i*/, Index col, double /*value*/) { ++filled[col]; });
  dense_scaling.exponent.clear();
  dense_scaling.shift.clear();
  for (Index j = 0; j < data.columns(); ++j) {
    const bool is_feature = j < data.X.cols();
    if (data.levels.contains(j)) {
      slot.push_back(0);  // until the others have theirs
      continue;
    }
    if (is_feature && data.X.is_stored_sparse(j) && scaling.shift[j] == 0 &&
        4 * filled[j] <= 3 * kSample) {
      slot.push_back(static_cast<std::int32_t>(sparse_columns.size()));
      sparse_columns.push_back(j);
      continue;
    }
    if (is_feature) {
      slot.push_back(-1);
      dense_columns.push_back(j);
    }
    dense_scaling.exponent.push_back(scaling.exponent[j]);
    dense_scaling.shift.push_back(scaling.shift[j]);
  }
  first_level_slot = length(sparse_columns);
  for (Index j = data.levels.first; j < data.levels.first + data.levels.count; ++j) {
    slot[j] = static_cast<std::int32_t>(sparse_columns.size());
    sparse_columns.push_back(j);
  }
  dense.X = data.X.choose_columns(dense_columns);
  dense.levels = {};
  scale = scaling.scales();
}

const kernels::Block& SplitReader::read(Index row, Index count) {
  const kernels::Block& block = panel.read(row, count);
  if (!split_.is_sparse) return block;
  const kernels::SparseBlock stored = split_.whole.X.read_sparse(row, count, stored_);
  scaled_.starts.resize(count + 1);
  scaled_.make_room(stored.starts[count]);
  columns_.resize(scaled_.columns.size());
  const std::int32_t* slots = split_.slot.data();
  const double* scale = split_.scale.data();
  std::int32_t* to_slots = scaled_.columns.data();
  std::int32_t* to_columns = columns_.data();
  double* to_values = scaled_.values.data();
  const Index first_level_slot = split_.first_level_slot;
  Index end = 0;
  for (Index i = 0; i < count; ++i) {
    const double root = block.right.hi[i];
    scaled_.starts[i] = end;
    if (root == 0) continue;
    const auto append = [&](std::uint32_t col, Index at) {
      to_slots[end] = slots[col];
      to_columns[end] = static_cast<std::int32_t>(col);
      to_values[end++] = stored.values[at] * scale[col] * root;
    };
    std::int32_t last = -1;
    Index level_at = -1;
    std::uint32_t level_column = 0;
    for (Index at = stored.starts[i], stop = stored.starts[i + 1]; at < stop; ++at) {
      const auto col = std::min(static_cast<std::uint32_t>(stored.columns[at]), stored.last_column);
      const std::int32_t slot = slots[col];
      if (slot <= last) continue;  // it is dense; or the caller is writing to the indices
      if (slot >= first_level_slot) {
        level_at = at;
        level_column = col;
        continue;
      }
      last = slot;
      append(col, at);
    }
    if (level_at >= 0) append(level_column, level_at);
  }
  scaled_.starts[count] = end;
  sparse = {count, scaled_.starts.data(), scaled_.columns.data(), scaled_.values.data(),
            stored.last_column};
  return block;
}

void SplitReader::combine(const DD* coef, kernels::Columns out) {
  if (!split_.is_sparse) {
    panel.combine(coef, out);
    return;
  }
  coef_.resize(split_.panel_columns());
  for (Index j = 0; j < length(coef_); ++j) coef_[j] = coef[split_.place_of(j)];
  panel.combine(coef_.data(), out);
  kernels::SparseBlock by_column = sparse;
  by_column.columns = columns_.data();
  kernels::active<kernels::SparseKernels>().multiply_exactly(by_column, coef + 1, out);
}

}  // namespace linregc
