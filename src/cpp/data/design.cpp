#include "data/design.hpp"

#include "kernels/predict.hpp"

namespace linregc {

double Design::epsilon(Index col) const {
  const double own = view_.dtype == Dtype::float64 ? kEpsilon : 0x1p-23;
  return view_.epsilon == nullptr ? own : std::max(own, view_.epsilon[col]);
}

Design Design::row_range(Index first, Index count, Index step) const {
  if (!given()) return *this;
  MatrixView view = view_;
  with_values([&](const auto* data) { view.data = data + (first * view.row_stride); });
  view.rows = count;
  view.row_stride *= step;
  return view;
}

Design Design::column_range(Index first, Index count) const {
  MatrixView view = view_;
  with_values([&](const auto* data) { view.data = data + (first * view.col_stride); });
  view.cols = count;
  if (view.names != nullptr) view.names += first;
  if (view.epsilon != nullptr) view.epsilon += first;
  return view;
}

Design Design::transposed() const {
  MatrixView view = view_;
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

void Design::gather(const Index* rows, Index count, double* out, Index row_step,
                    Index col_step) const {
  with_values([&](const auto* data) {
    for (Index j = 0; j < cols(); ++j, out += col_step, data += view_.col_stride) {
      for (Index i = 0; i < count; ++i) out[i * row_step] = data[rows[i] * view_.row_stride];
    }
  });
}

void Design::pack(Index row, Index count, const double* scale, const double* shift,
                  const double* factor, double* panel) const {
  kernels::active<kernels::PanelKernels>().pack(view_, row, count, cols(), scale, shift, factor,
                                                panel);
}

void Design::pack_slab(Index row, Index count, const double* scale, const double* shift,
                       const double* factor, Index first, double* slab) const {
  kernels::active<kernels::SlabKernels>().pack({view_, first, scale, shift}, row, count, factor,
                                               slab);
}

void Design::pack_transposed(Index col, Index count, const double* scale, const double* shift,
                             double* panel) const {
  transposed().pack(col, count, scale, shift, nullptr, panel);
}

bool Design::multiply(Index row, Index count, const double* coef, double intercept,
                      double* out) const {
  return kernels::active<kernels::PredictKernels>().scores(view_, row, count, coef, intercept, out);
}

kernels::Lookahead::Run Design::memory_of_rows(Index row, Index count) const {
  const MatrixView& view = view_;
  const Index cols = view.cols;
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

kernels::Lookahead::Run Design::memory_of_columns(Index col, Index count) const {
  return transposed().memory_of_rows(col, count);
}

void Design::prefetch(Index row, Index count) const {
  const kernels::Lookahead::Run run = memory_of_rows(row, count);
  for_each_line(run, [&](Index offset) { kernels::prefetch(run.first + offset); });
}

}  // namespace linregc
