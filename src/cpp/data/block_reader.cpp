#include "data/block_reader.hpp"

namespace linregc {

using kernels::kBlockRows;
using kernels::kRowGroup;

Index read_weight_roots(const Dataset& data, const Scaling& scaling, const WeightHook& hook,
                        Index row, Index count, double* roots, double* rest) {
  const auto& panel = kernels::active<kernels::PanelKernels>();
  const double one = 1;
  const double zero = 0;
  (data.weighted() ? data.weights : Design::constant(&one, data.rows()))
      .pack(row, count, &one, &zero, nullptr, roots);
  if (hook) hook(row, count, roots);
  return panel.weight_roots(roots, round_up(count, kRowGroup),
                            times_two_to(1.0, -scaling.weight_exponent), rest);
}

BlockReader::BlockReader(const Dataset& data, const Scaling& scaling, Precision precision,
                         Index cols, WeightHook hook)
    : data_(data),
      scaling_(scaling),
      hook_(std::move(hook)),
      has_weights_(data.weighted() || hook_),
      features_(data.X.column_range(0, std::min(cols - 1, data.X.cols()))),
      targets_(data.y.column_range(0, cols - 1 - features_.cols())),
      exact_(precision == Precision::double_double),
      has_long_integers_(exact_ &&
                         (data.X.may_have_long_integers() || data.y.may_have_long_integers())),
      cols_(cols),
      capacity_(std::min(kBlockRows, data.rows())),
      numbers_((3 * cols) + kSpareColumns),
      values_(cols, capacity_) {
  for (Index j = 0; j + 1 < cols; ++j) numbers_[j] = scaling.scale(j);
  if (exact_ && has_weights_) rest_ = Panel(1, capacity_);
  block_.norms = &numbers_[2 * cols];
  block_.growth = rest_ ? 4 : 1;
}

void BlockReader::read_roots(Index row, Index count) {
  double* roots = values_[0];
  if (has_weights_) {
    positive_rows_ +=
        read_weight_roots(data_, scaling_, hook_, row, count, roots, rest_ ? rest_[0] : nullptr);
    return;
  }
  positive_rows_ += count;
  if (filled_ones_ == count) return;
  std::fill(std::fill_n(roots, count, 1.0), roots + block_.count, 0.0);
  filled_ones_ = count;
}

void BlockReader::shift_exactly(bool has_low) {
  for (Index j = 1; j < cols_; ++j) {
    if (scaling_.shift[j - 1] == 0 && !has_low) continue;
    if (!low_) low_ = Panel(cols_, capacity_, true);
    if (kernels_.subtract_exactly({values_[j], low_[j]}, block_.count, scaling_.shift[j - 1],
                                  values_[0], has_low)) {
      block_.right.lo = low_[0];
    }
  }
}

const kernels::Block& BlockReader::read(Index row, Index count) {
  block_.count = round_up(count, kRowGroup);
  block_.right = {values_[0], nullptr};
  read_roots(row, count);

  const Index features = features_.cols();
  const double* scale = numbers_.data();
  const double* shift = exact_ ? &numbers_[cols_] : scaling_.shift.data();
  const double* roots = has_weights_ ? values_[0] : nullptr;
  features_.pack(row, count, scale, shift, roots, values_[1]);
  targets_.pack(row, count, scale + features, shift + features, roots, values_[1 + features]);
  if (exact_) {
    if (has_long_integers_) {
      if (!low_) low_ = Panel(cols_, capacity_, true);
      features_.pack(row, count, scale, shift, roots, low_[1], true);
      targets_.pack(row, count, scale + features, shift + features, roots, low_[1 + features],
                    true);
    }
    shift_exactly(has_long_integers_);
    kernels_.norms(values_[0], block_.count, cols_, &numbers_[2 * cols_]);
  }
  const Index next = row + count;
  block_.next = {{features_.memory_of_rows(next, count), targets_.memory_of_rows(next, count),
                  data_.weights.memory_of_rows(next, count)}};
  return block_;
}

const kernels::Block& BlockReader::both_sides() {
  block_.left = block_.right;
  if (!rest_) return block_;
  if (!weighted_) {
    weighted_ = Panel(cols_, capacity_);
    weighted_low_ = Panel(cols_, capacity_);
  }
  block_.left = {weighted_[0], weighted_low_[0]};
  kernels_.multiply_exactly(block_.right, block_.count, cols_, rest_[0], block_.left);
  return block_;
}

}  // namespace linregc
