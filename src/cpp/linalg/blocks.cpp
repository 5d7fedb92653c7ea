#include "linalg/blocks.hpp"

#include <cstdlib>

namespace linregc {

using kernels::kBlockRows;
using kernels::kColumnStride;
using kernels::kRowGroup;

constexpr Index kSpareColumns = 3;

Panel::Panel(Index cols, Index rows, bool zeroed)
    : storage_(real(cols + kSpareColumns) * kColumnStride * sizeof(double), "a block of rows"),
      first_(static_cast<double*>(storage_.data())) {
  for (Index j = zeroed ? 0 : cols; j < cols + kSpareColumns; ++j) {
    std::fill_n((*this)[j], round_up(rows, kRowGroup), 0.0);
  }
}

RowParts::RowParts(Index rows, Index most_parts)
    : rows_(rows),
      blocks_(divide_up(rows, kBlockRows)),
      count_(std::clamp<Index>(blocks_ / 8, 1, std::clamp<Index>(most_parts, 1, 128))),
      // Callers allow few parts when the rows are wide, and then every block takes long.
      stretch_(most_parts >= 128 ? 8 : 1) {}

kernels::Lookahead::Run memory_of(const MatrixView& view, Index row, Index count, Index cols) {
  count = std::min(count, view.rows - row);
  if (!view.given() || count <= 0 || cols <= 0 || view.row_stride <= 0 || view.col_stride <= 0)
    return {};
  const Index size = view.dtype == Dtype::float64 ? 8 : 4;
  const std::uintptr_t first =
      reinterpret_cast<std::uintptr_t>(view.data) + (row * view.row_stride * size);
  const Index row_bytes = view.row_stride * size;
  const Index col_bytes = view.col_stride * size;
  if (row_bytes <= 64 && (cols == 1 || col_bytes > row_bytes))
    return {first, count * row_bytes, cols, col_bytes};
  if (col_bytes > 64) return {};
  if (row_bytes <= (cols * col_bytes) + 128) return {first, count * row_bytes, 1, 0};
  return {first, cols * col_bytes, count, row_bytes};
}

void prefetch_rows(const MatrixView& view, Index row, Index count) {
  const kernels::Lookahead::Run run = memory_of(view, row, count, view.cols);
  for_each_line(run, [&](Index offset) { kernels::prefetch(run.first + offset); });
}

Index read_weight_roots(const Dataset& data, const Frame& frame, Index row, Index count,
                        double* roots, double* rest) {
  const auto& panel = kernels::active<kernels::PanelKernels>();
  const double one = 1;
  const double zero = 0;
  panel.pack(data.weights, row, count, 1, &one, &zero, nullptr, roots);
  return panel.weight_roots(roots, round_up(count, kRowGroup),
                            times_two_to(1.0, -frame.weight_exponent), rest);
}

BlockReader::BlockReader(const Dataset& data, const Frame& frame, Precision precision, Index cols)
    : data_(data),
      frame_(frame),
      exact_(precision == Precision::double_double),
      cols_(cols),
      capacity_(std::min(kBlockRows, data.rows())),
      numbers_((3 * cols) + kSpareColumns),
      values_(cols, capacity_) {
  for (Index j = 0; j + 1 < cols; ++j) numbers_[j] = times_two_to(1.0, -frame.exponent[j]);
  if (exact_ && data.weighted()) rest_ = Panel(1, capacity_);
  block_.norms = &numbers_[2 * cols];
  block_.growth = rest_ ? 4 : 1;
}

void BlockReader::read_roots(Index row, Index count) {
  double* roots = values_[0];
  if (data_.weighted()) {
    positive_rows_ +=
        read_weight_roots(data_, frame_, row, count, roots, rest_ ? rest_[0] : nullptr);
    return;
  }
  positive_rows_ += count;
  if (filled_ones_ == count) return;
  std::fill(std::fill_n(roots, count, 1.0), roots + block_.count, 0.0);
  filled_ones_ = count;
}

void BlockReader::shift_exactly() {
  for (Index j = 1; j < cols_; ++j) {
    if (frame_.shift[j - 1] == 0) continue;
    if (!low_) low_ = Panel(cols_, capacity_, true);
    if (kernels_.subtract_exactly({values_[j], low_[j]}, block_.count, frame_.shift[j - 1],
                                  values_[0])) {
      block_.right.lo = low_[0];
    }
  }
}

const kernels::Block& BlockReader::read(Index row, Index count) {
  block_.count = round_up(count, kRowGroup);
  block_.right = {values_[0], nullptr};
  read_roots(row, count);

  const Index features = std::min(cols_ - 1, data_.X.cols);
  const Index targets = cols_ - 1 - features;
  const double* scale = numbers_.data();
  const double* shift = exact_ ? &numbers_[cols_] : frame_.shift.data();
  const double* roots = data_.weighted() ? values_[0] : nullptr;
  kernels_.pack(data_.X, row, count, features, scale, shift, roots, values_[1]);
  kernels_.pack(data_.y, row, count, targets, scale + features, shift + features, roots,
                values_[1 + features]);
  if (exact_) {
    shift_exactly();
    kernels_.norms(values_[0], block_.count, cols_, &numbers_[2 * cols_]);
  }
  const Index next = row + count;
  block_.next = {{memory_of(data_.X, next, count, features),
                  memory_of(data_.y, next, count, targets),
                  memory_of(data_.weights, next, count, 1)}};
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
