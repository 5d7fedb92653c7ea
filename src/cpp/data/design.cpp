#include "data/design.hpp"

#include "kernels/convert.hpp"
#include "kernels/predict.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using Run = kernels::Lookahead::Run;

MatrixView transposed(MatrixView view) {
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
  return view;
}

Run memory_of(const MatrixView& view, Index row, Index count) {
  count = std::min(count, view.rows - row);
  if (view.data == nullptr || count <= 0 || view.cols <= 0 || view.row_stride <= 0 ||
      view.col_stride <= 0)
    return {};
  const Index row_bytes = view.row_stride * size_of(view.dtype);
  const Index col_bytes = view.col_stride * size_of(view.dtype);
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(view.data) + (row * row_bytes);
  if (row_bytes <= 64 && (view.cols == 1 || col_bytes > row_bytes))
    return {first, count * row_bytes, view.cols, col_bytes};
  if (col_bytes > 64) return {};
  if (row_bytes <= (view.cols * col_bytes) + 128) return {first, count * row_bytes, 1, 0};
  return {first, view.cols * col_bytes, count, row_bytes};
}

// Calls visit(offset from run.first) for each of its cache lines.
template <class Visit>
void for_each_line(const Run& run, const Visit& visit) {
  for (Index span = 0; span < run.spans; ++span) {
    for (Index at = 0; at < run.bytes; at += 64) visit((span * run.step) + at);
  }
}

}  // namespace

Design::Design(const MatrixView& view)
    : view_(view),
      is_plain_(view.layout == nullptr && is_float(view.dtype) && view.skipped_count == 0),
      rows_(view.rows - view.skipped_count) {
  for (Index k = 0; k < view.skipped_count; ++k) {
    if (view.skipped == nullptr || view.skipped[k] < (k == 0 ? 0 : view.skipped[k - 1] + 1) ||
        view.skipped[k] >= view.rows)
      throw InputError("the rows to skip must be ascending, and among the rows");
  }
  if (view.skipped_count < 0 || (view.layout == nullptr && view.dtype >= Dtype::bit))
    throw InputError("a matrix has no valid dtype, or a negative number of rows to skip");
  // Without columns the pointer may be null, and no row may then be an offset from it.
  if (view.cols == 0) view_.row_stride = view_.col_stride = 0;
}

bool Design::is_readable() const {
  return view_.layout != nullptr || view_.data != nullptr || rows() == 0 || cols() == 0;
}

Index Design::row_in_view(Index row) const {
  const Index kept = first_row_ + (row_step_ * (list_ == nullptr ? row : list_[row * list_step_]));
  // Before the k-th skipped row come skipped[k] - k that are kept.
  Index low = 0;
  for (Index high = view_.skipped_count; low < high;) {
    const Index middle = (low + high) / 2;
    if (view_.skipped[middle] - middle <= kept) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return kept + low;
}

RowSpan Design::span_of(Index row, Index count, RowNumbers& numbers) const {
  if (count == 0) return {0, 0};
  const Index first = row_in_view(row);
  if (list_ != nullptr || row_step_ != 1) {
    for (Index i = 0; i < count; ++i) numbers[i] = row_in_view(row + i);
    return {first, count, numbers.data()};
  }
  Index passed = first - first_row_ - row;  // of the skipped rows
  if (passed == view_.skipped_count || view_.skipped[passed] >= first + count)
    return {first, count};
  for (Index i = 0, next = first; i < count; ++i) {
    for (; passed < view_.skipped_count && view_.skipped[passed] == next; ++passed) ++next;
    numbers[i] = next++;
  }
  return {first, count, numbers.data()};
}

double Design::epsilon(Index col) const {
  const double own =
      view_.layout != nullptr ? view_.layout->epsilon(stored_column(col)) : epsilon_of(view_.dtype);
  return view_.epsilon == nullptr ? own : std::max(own, view_.epsilon[stored_column(col)]);
}

bool Design::may_have_long_integers() const {
  return view_.layout != nullptr ? view_.layout->has_low_parts : is_64_bit_integer(view_.dtype);
}

bool Design::has_long_integers() const {
  if (!may_have_long_integers()) return false;
  bool found = false;
  SparseBuffer buffer;
  for (Index row = 0; row < rows(); row += divide_up(rows(), 32)) {
    for_each_entry(row, 1, buffer, [&](Index /*i*/, Index col, double value) {
      found = found || (std::abs(value) >= 0x1p53 && epsilon(col) == 0);
    });
  }
  return found;
}

bool Design::is_sparse() const {
  const Layout* layout = view_.layout;
  return layout != nullptr && columns_ == nullptr && cols() == layout->cols() &&
         layout->sparse_columns > cols() / 2 &&
         switches::dummies_as_dense.is_exceeded_by(layout->sparse_columns);
}

double Design::entries() const {
  if (!is_sparse() || rows() == 0) return real(rows()) * real(cols());
  SparseBuffer buffer;
  const kernels::SparseBlock sample =
      read_sparse(rows() / 2, std::min<Index>(16, (rows() + 1) / 2), buffer);
  const double in_a_row = real(sample.starts[sample.rows]) / real(sample.rows);
  return real(rows()) * (1 + (3 * in_a_row) + real(cols() - view_.layout->sparse_columns));
}

Design Design::row_range(Index first, Index count, Index step) const {
  if (!given()) return *this;
  Design part = *this;
  part.rows_ = count;
  if (is_plain_) {
    part.view_.data = advanced(view_.data, view_.dtype, first * view_.row_stride);
    part.view_.rows = count;
    part.view_.row_stride *= step;
    part.view_first_ += first * view_step_;
    part.view_step_ *= step;
  } else if (list_ != nullptr) {
    part.list_ += first * list_step_;
    part.list_step_ *= step;
  } else {
    part.first_row_ += first * row_step_;
    part.row_step_ *= step;
  }
  return part;
}

Design Design::column_range(Index first, Index count) const {
  Design part = *this;
  part.view_.cols = count;
  if (columns_ != nullptr) {
    part.columns_ += first;
    return part;
  }
  part.first_column_ += first;
  if (view_.layout == nullptr)
    part.view_.data = advanced(view_.data, view_.dtype, first * view_.col_stride);
  return part;
}

Design Design::choose_rows(const std::vector<Index>& list, std::vector<Index>& room) const {
  if (!given()) return *this;
  Design part = *this;
  part.is_plain_ = false;
  part.rows_ = length(list);
  part.list_ = list.data();
  part.list_step_ = 1;
  if (list_ == nullptr) return part;
  room.resize(list.size());
  for (Index i = 0; i < length(list); ++i) room[i] = list_[list[i] * list_step_];
  part.list_ = room.data();
  return part;
}

Design Design::choose_columns(const std::vector<Index>& list) const {
  Design part = *this;
  part.view_.cols = length(list);
  part.columns_ = list.data();
  part.is_plain_ = false;
  return part;
}

MatrixView Design::read(const RowSpan& span, Index col, Index count, double* scratch,
                        bool low) const {
  if (view_.layout != nullptr) {
    for (Index done = 0; done < count;) {
      Index adjacent = columns_ == nullptr ? count : 1;
      while (done + adjacent < count &&
             stored_column(col + done + adjacent) == stored_column(col + done) + adjacent)
        ++adjacent;
      view_.layout->read(span, stored_column(col + done), adjacent, scratch + (done * span.count),
                         low);
      done += adjacent;
    }
    return {scratch, span.count, count, 1, span.count};
  }
  const auto convert = kernels::active<kernels::ConvertKernels>().convert;
  if (columns_ != nullptr) {
    const Index row = span.list == nullptr ? span.first : 0;
    for (Index j = 0; j < count; ++j) {
      const Index offset = (row * view_.row_stride) + (columns_[col + j] * view_.col_stride);
      convert({advanced(view_.data, view_.dtype, offset), view_.dtype, span.count, view_.row_stride,
               span.list},
              low, scratch + (j * span.count));
    }
    return {scratch, span.count, count, 1, span.count};
  }
  const auto at = [&](Index row) {
    return advanced(view_.data, view_.dtype, (row * view_.row_stride) + (col * view_.col_stride));
  };
  if (view_.col_stride != 1 || count < 4) {
    convert({at(span.list == nullptr ? span.first : 0), view_.dtype, span.count, view_.row_stride,
             span.list, count, view_.col_stride},
            low, scratch);
    return {scratch, span.count, count, 1, span.count};
  }
  if (span.list != nullptr) {
    for (Index i = 0; i < span.count; ++i)
      convert({at(span[i]), view_.dtype, count, 1}, low, scratch + (i * count));
  } else if (view_.row_stride == count) {
    convert({at(span.first), view_.dtype, span.count * count, 1}, low, scratch);
  } else {
    convert({at(span.first), view_.dtype, count, 1, nullptr, span.count, view_.row_stride}, low,
            scratch);
  }
  return {scratch, span.count, count};
}

void Design::read_column(Index row, Index count, Index col, double* out, bool low) const {
  RowNumbers numbers;
  read(span_of(row, count, numbers), col, 1, out, low);
}

kernels::SparseBlock Design::read_sparse(Index row, Index count, SparseBuffer& buffer) const {
  RowNumbers numbers;
  return view_.layout->read_sparse(span_of(row, count, numbers), buffer);
}

void Design::gather(const Index* rows, Index count, double* out, Index row_step, Index col_step,
                    bool low) const {
  const auto copy = [&](const auto* data, const MatrixView& from, const auto& row_at, double* to) {
    for (Index j = 0; j < from.cols; ++j, to += col_step, data += from.col_stride) {
      LINREGC_UNROLLED
      for (Index i = 0; i < count; ++i) to[i * row_step] = data[row_at(i) * from.row_stride];
    }
  };
  if (is_plain_ && !low) {
    const auto listed = [&](Index i) { return rows[i]; };
    if (view_.dtype == Dtype::float64) {
      copy(static_cast<const double*>(view_.data), view_, listed, out);
    } else {
      copy(static_cast<const float*>(view_.data), view_, listed, out);
    }
    return;
  }
  RowNumbers numbers;
  Index gaps = count == 0 ? 1 : 0;
  for (Index i = 0; i < count; ++i) gaps |= rows[i] - rows[0] - i;
  if (gaps != 0) {
    for (Index i = 0; i < count; ++i) numbers[i] = row_in_view(rows[i]);
  }
  const RowSpan span =
      gaps == 0 ? span_of(rows[0], count, numbers) : RowSpan{0, count, numbers.data()};
  for_each_run(span, low, [&](Index col, const MatrixView& run) {
    copy(
        static_cast<const double*>(run.data), run, [](Index i) { return i; },
        out + (col * col_step));
  });
}

Index Design::leading_columns(const RowSpan& span) const {
  if (view_.layout == nullptr || columns_ != nullptr || first_column_ > 0 || span.list != nullptr)
    return 0;
  return std::min(cols(), view_.layout->leading_matrix.cols);
}

// NOLINTNEXTLINE(misc-no-recursion): once, for the columns after a leading matrix
void Design::pack(Index row, Index count, const double* scale, const double* shift,
                  const double* factor, double* panel, bool low) const {
  const auto kernel = kernels::active<kernels::PanelKernels>().pack;
  if (is_plain_ && !low) {
    kernel(view_, row, count, cols(), scale, shift, factor, panel);
    return;
  }
  RowNumbers numbers;
  const RowSpan span = span_of(row, count, numbers);
  if (const Index done = low ? 0 : leading_columns(span); done > 0) {
    kernel(view_.layout->leading_matrix, span.first, count, done, scale, shift, factor, panel);
    if (done < cols()) {
      column_range(done, cols() - done)
          .pack(row, count, scale + done, shift + done, factor,
                panel + (done * kernels::kColumnStride));
    }
    return;
  }
  const auto pack_run = [&](Index col, const MatrixView& run) {
    kernel(run, 0, count, run.cols, scale + col, shift + col, factor,
           panel + (col * kernels::kColumnStride));
  };
  constexpr Index kMaxInPlace = 256;
  std::array<const double*, kMaxInPlace> columns;
  if (!low && view_.layout != nullptr && columns_ == nullptr && cols() <= kMaxInPlace &&
      view_.layout->find_in_place(span, first_column_, cols(), columns.data())) {
    for (Index col = 0; col < cols(); ++col) pack_run(col, MatrixView(columns[col], count));
    return;
  }
  for_each_run(span, low, pack_run);
}

void Design::pack_slab(Index row, Index count, const double* scale, const double* shift,
                       const double* factor, Index first, double* slab) const {
  const auto kernel = kernels::active<kernels::SlabKernels>().pack;
  if (is_plain_) {
    kernel({view_, first, scale, shift}, row, count, factor, slab);
    return;
  }
  RowNumbers numbers;
  const RowSpan span = span_of(row, count, numbers);
  Scratch scratch;
  constexpr Index kRun = std::tuple_size_v<Scratch> / kernels::kSlabRows;
  std::array<const double*, kRun> columns;
  const Index done = leading_columns(span);
  if (done > 0) {
    MatrixView leading = view_.layout->leading_matrix;
    leading.cols = done;
    kernel({leading, first, scale, shift}, span.first, count, factor, slab);
  }
  for (Index col = done; col < cols(); col += kRun) {
    const Index width = std::min(kRun, cols() - col);
    const bool in_place =
        view_.layout != nullptr && columns_ == nullptr &&
        view_.layout->find_in_place(span, stored_column(col), width, columns.data());
    const MatrixView run = in_place ? MatrixView(columns[0], count, width)
                                    : read(span, col, width, scratch.data(), false);
    kernel({run, first + col, scale + col, shift + col, in_place ? columns.data() : nullptr}, 0,
           count, factor, slab);
  }
}

void Design::pack_transposed(Index col, Index count, const double* scale, const double* shift,
                             double* panel) const {
  const auto kernel = kernels::active<kernels::PanelKernels>().pack;
  if (is_plain_) {
    kernel(transposed(view_), col, count, rows(), scale, shift, nullptr, panel);
    return;
  }
  Scratch scratch;
  RowNumbers numbers;
  const Index height = static_cast<Index>(scratch.size()) / kBlockRows;
  for (Index row = 0; row < rows(); row += height) {
    const RowSpan span = span_of(row, std::min(height, rows() - row), numbers);
    kernel(transposed(read(span, col, count, scratch.data(), false)), 0, count, span.count,
           scale + row, shift + row, nullptr, panel + (row * kernels::kColumnStride));
  }
}

void Design::add_transposed(Index row, Index count, const double* shift, const double* r,
                            double* out) const {
  const auto kernel = kernels::active<kernels::PredictKernels>().add_transposed;
  if (is_plain_) {
    kernel(view_, row, count, shift, r, out);
    return;
  }
  RowNumbers numbers;
  for_each_run(span_of(row, count, numbers), false, [&](Index col, const MatrixView& run) {
    kernel(run, 0, count, shift + col, r, out + col);
  });
}

bool Design::multiply(Index row, Index count, const double* coef, double intercept,
                      double* out) const {
  const auto& predict = kernels::active<kernels::PredictKernels>();
  std::fill_n(out, count, 0.0);
  if (is_plain_) {
    predict.add_products(view_, row, count, coef, out);
    return predict.add_intercept(intercept, count, out);
  }
  Index height = is_row_major() ? kernels::kSlabRows : kBlockRows;
  // Columns that lie apart are best read in long runs.
  if (view_.layout != nullptr && list_ == nullptr && row_step_ == 1 && view_.skipped_count == 0)
    height = count;
  for (Index done = 0; done < count; done += height) {
    RowNumbers numbers;
    const RowSpan span = span_of(row + done, std::min(height, count - done), numbers);
    if (view_.layout != nullptr) {
      view_.layout->multiply(span, coef, out + done);
      continue;
    }
    for_each_run(span, false, [&](Index col, const MatrixView& run) {
      predict.add_products(run, 0, span.count, coef + col, out + done);
    });
  }
  return predict.add_intercept(intercept, count, out);
}

Run Design::memory_of_rows(Index row, Index count) const {
  if (is_plain_) return memory_of(view_, row, count);
  return row < rows() && list_ == nullptr ? memory_of(view_, row_in_view(row), count) : Run{};
}

Run Design::memory_of_columns(Index col, Index count) const {
  return is_plain_ ? memory_of(transposed(view_), col, count) : Run{};
}

void Design::prefetch(Index row, Index count) const {
  const Run run = memory_of_rows(row, count);
  for_each_line(run, [&](Index offset) { kernels::prefetch(run.first + offset); });
  // A table's columns lie apart, so only a run of rows repays finding them.
  if (view_.layout == nullptr || count < 16 || row >= rows() || list_ != nullptr) return;
  const Index source = row_in_view(row);
  view_.layout->for_each_number([&](Index /*col*/, const ColumnReader& reader) {
    const auto [first, step] = reader.address_of(source);
    for (Index at = 0; at < count * step && step <= 8; at += 64)
      kernels::prefetch(reinterpret_cast<std::uintptr_t>(first) + at);
  });
}

kernels::Addresses Design::lines_of_slab(Index row, std::vector<std::uintptr_t>& lines) const {
  if (view_.layout == nullptr) {  // every slab lies alike, from the start of its first row
    if (lines.empty()) {
      for_each_line(memory_of(view_, 0, kernels::kSlabRows),
                    [&](Index offset) { lines.push_back(offset); });
    }
    const std::uintptr_t first = memory_of_rows(row, 1).first;
    return {first, lines.data(), first == 0 ? 0 : length(lines)};
  }
  lines.resize(view_.layout->cols() * kernels::kSlabRows / 8);
  std::uintptr_t* next = lines.data();
  if (row < rows() && list_ == nullptr) {
    const Index source = row_in_view(row);
    view_.layout->for_each_number([&](Index /*col*/, const ColumnReader& reader) {
      const auto [first, step] = reader.address_of(source);
      if (step <= 0 || step > 8) return;
      for (Index line = 0; line < kernels::kSlabRows / 8; ++line)
        next[line] = reinterpret_cast<std::uintptr_t>(first) + (64 * line);
      next += step * kernels::kSlabRows / 64;
    });
  }
  return {0, lines.data(), next - lines.data()};
}

}  // namespace linregc
