// The only way to read X, y and the weights, however they are stored: everything above this folder
// gets float64 through these few verbs. It may ask about the storage, to choose its algorithm.
#pragma once

#include <array>

#include "data/layout.hpp"
#include "kernels/slab.hpp"

namespace linregc {

// A borrowed view, cheap to copy. Verbs that take a `count` of rows take at most
// kernels::kBlockRows, unless they say otherwise. With `low` they give what float64 leaves out of a
// 64-bit integer.
class Design {
 public:
  Design() = default;
  Design(const MatrixView& view);  // NOLINT(misc-explicit-constructor): it is the same data
  // One column, with *value in every row.
  static Design constant(const double* value, Index rows) { return {{value, rows, 1, 0, 0}}; }
  // What pack() wrote.
  static Design of_panel(const double* panel, Index rows, Index cols) {
    return {{panel, rows, cols, 1, kernels::kColumnStride}};
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return view_.cols; }
  // False for an optional argument that was left out.
  [[nodiscard]] bool given() const { return view_.given(); }
  [[nodiscard]] bool is_readable() const;
  // Null if the columns have no names.
  [[nodiscard]] const char* name(Index col) const {
    return view_.names == nullptr ? nullptr : view_.names[stored_column(col)];
  }
  // A row's number in the caller's data.
  [[nodiscard]] Index source_row(Index row) const {
    return view_first_ + (view_step_ * row_in_view(row));
  }
  // The machine epsilon of the type that a column was stored in: 0 for whole numbers.
  [[nodiscard]] double epsilon(Index col) const;
  // Whether it is quicker to read along the rows than down the columns.
  [[nodiscard]] bool is_row_major() const {
    return view_.layout == nullptr && view_.col_stride == 1;
  }
  // The matrix itself, if this is all of one that holds floats; otherwise null.
  [[nodiscard]] const MatrixView* floats() const { return is_plain_ ? &view_ : nullptr; }
  // Whether a sample of the rows has integers too long for float64; and whether any row might.
  [[nodiscard]] bool has_long_integers() const;
  [[nodiscard]] bool may_have_long_integers() const;

  // Whether so many of the columns are dummies or sparse that only their entries should be read.
  [[nodiscard]] bool is_sparse() const;
  [[nodiscard]] bool is_stored_sparse(Index col) const {
    return view_.layout != nullptr && view_.layout->is_stored_sparse(stored_column(col));
  }
  [[nodiscard]] bool has_csr() const { return view_.layout != nullptr && view_.layout->has_csr; }
  [[nodiscard]] LevelRange widest_factor() const {
    return view_.layout->widest_factor;
  }  // if it is sparse
  [[nodiscard]] bool has_every_level_of_a_factor() const {
    return view_.layout != nullptr && view_.layout->has_every_level;
  }
  // About how many numbers one pass reads.
  [[nodiscard]] double entries() const;

  // `count` rows, `step` apart, from row `first` on; and a range of the columns.
  [[nodiscard]] Design row_range(Index first, Index count, Index step = 1) const;
  [[nodiscard]] Design column_range(Index first, Index count) const;
  // The rows or the columns in a list, which must outlive the result. So must `room`, which is used
  // if rows were chosen before. Columns may be chosen only once.
  [[nodiscard]] Design choose_rows(const std::vector<Index>& list, std::vector<Index>& room) const;
  [[nodiscard]] Design choose_columns(const std::vector<Index>& list) const;

  double operator()(Index row, Index col = 0) const {
    if (is_plain_) return view_(row, col);
    double value = 0;
    read_column(row, 1, col, &value);
    return value;
  }
  void read_column(Index row, Index count, Index col, double* out, bool low = false) const;

  // Calls visit(x) with a function x(j) that gives the entries of one row. `room` is for cols()
  // numbers.
  template <class Visit>
  void with_row(Index row, double* room, const Visit& visit) const {
    if (is_plain_) return with_plain_row(view_, row, visit);
    gather(&row, 1, room, 1, 1);
    visit([room](Index j) { return room[j]; });
  }

  // Calls visit(i, column, value) for the rows from `row` on, each column's in order. It may leave
  // out the zeros of columns that are stored sparse.
  template <class Visit>
  void for_each_entry(Index row, Index count, SparseBuffer& buffer, const Visit& visit) const;

  // The entries of the columns that are stored sparse. Like multiply(), it needs all the columns.
  kernels::SparseBlock read_sparse(Index row, Index count, SparseBuffer& buffer) const;

  // out[i * row_step + j * col_step] = (*this)(rows[i], j)
  void gather(const Index* rows, Index count, double* out, Index row_step, Index col_step,
              bool low = false) const;

  // Each packs `count` rows from `row` on, as (x * scale - shift) * factor: into a panel, or into a
  // slab from its column `first` on. `factor` has an entry for each row, or is null.
  void pack(Index row, Index count, const double* scale, const double* shift, const double* factor,
            double* panel, bool low = false) const;
  void pack_slab(Index row, Index count, const double* scale, const double* shift,
                 const double* factor, Index first, double* slab) const;
  // The same into a panel, with rows and columns exchanged.
  void pack_transposed(Index col, Index count, const double* scale, const double* shift,
                       double* panel) const;

  // For any number of rows: out[i] = row (row + i) . coef + intercept, summed as a plain loop does
  // on any CPU. Returns whether all are finite.
  bool multiply(Index row, Index count, const double* coef, double intercept, double* out) const;

  // X^T r on a block, in float64: out[j] += the sum over i of (X(row + i, j) - shift[j]) * r[i].
  void add_transposed(Index row, Index count, const double* shift, const double* r,
                      double* out) const;

  // The memory that holds some rows, or columns, to prefetch. It is empty if they are scattered.
  [[nodiscard]] kernels::Lookahead::Run memory_of_rows(Index row, Index count) const;
  [[nodiscard]] kernels::Lookahead::Run memory_of_columns(Index col, Index count) const;
  void prefetch(Index row, Index count) const;
  // The cache lines of a slab's worth of rows. `lines` keeps them from one call to the next.
  kernels::Addresses lines_of_slab(Index row, std::vector<std::uintptr_t>& lines) const;

 private:
  using RowNumbers = std::array<Index, kernels::kBlockRows>;
  // Rows are converted to float64 in runs of columns that stay in the L1 cache.
  using Scratch = std::array<double, 2048>;

  [[nodiscard]] Index row_in_view(Index row) const;

  template <class Visit>
  static void with_plain_row(const MatrixView& view, Index row, const Visit& visit) {
    const auto typed = [&](const auto* data) {
      data += row * view.row_stride;
      if (view.col_stride == 1) {
        visit([data](Index j) -> double { return data[j]; });
      } else {
        visit([data, stride = view.col_stride](Index j) -> double { return data[j * stride]; });
      }
    };
    if (view.dtype == Dtype::float64) return typed(static_cast<const double*>(view.data));
    typed(static_cast<const float*>(view.data));
  }

  // Calls visit(first column, floats) for runs of columns that make up these rows.
  template <class Visit>
  void for_each_run(const RowSpan& span, bool low, const Visit& visit) const {
    alignas(64) Scratch scratch;
    const Index width = static_cast<Index>(scratch.size()) / std::max<Index>(span.count, 1) / 8 * 8;
    for (Index col = 0; col < cols(); col += width)
      visit(col, read(span, col, std::min(width, cols() - col), scratch.data(), low));
  }
  MatrixView read(const RowSpan& span, Index col, Index count, double* scratch, bool low) const;
  [[nodiscard]] RowSpan span_of(Index row, Index count, RowNumbers& numbers) const;
  // How many of the first columns can be read from the layout's leading matrix, in these rows.
  [[nodiscard]] Index leading_columns(const RowSpan& span) const;
  [[nodiscard]] Index stored_column(Index col) const {
    return columns_ == nullptr ? first_column_ + col : columns_[col];
  }

  MatrixView view_;
  bool is_plain_ = true;  // all of view_, which is a matrix of floats
  // Where the view's rows lie among the caller's, since a range of plain rows moves the view.
  Index view_first_ = 0;
  Index view_step_ = 1;
  // Unless it is plain, row i is number first_row_ + row_step_ * list_[i * list_step_] of those not
  // skipped.
  Index rows_ = 0;
  Index first_row_ = 0;
  Index row_step_ = 1;
  const Index* list_ = nullptr;
  Index list_step_ = 1;
  Index first_column_ = 0;
  const Index* columns_ = nullptr;
};

template <class Visit>
void Design::for_each_entry(Index row, Index count, SparseBuffer& buffer,
                            const Visit& visit) const {
  const auto each = [&](const MatrixView& floats, Index first_row, Index first_column) {
    for (Index i = 0; i < count; ++i) {
      with_plain_row(floats, first_row + i, [&](const auto& x) {
        for (Index j = 0; j < floats.cols; ++j) visit(i, first_column + j, x(j));
      });
    }
  };
  if (is_plain_) return each(view_, row, 0);
  RowNumbers numbers;
  const RowSpan span = span_of(row, count, numbers);
  if (!is_sparse())
    return for_each_run(span, false, [&](Index col, const MatrixView& run) { each(run, 0, col); });
  view_.layout->for_each_number([&](Index col, const ColumnReader& reader) {
    std::array<double, kernels::kBlockRows> values;
    reader.read(span, values.data());
    for (Index i = 0; i < count; ++i) visit(i, col, values[i]);
  });
  const kernels::SparseBlock block = view_.layout->read_sparse(span, buffer);
  for (Index i = 0; i < count; ++i) {
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at)
      visit(i, std::clamp<Index>(block.columns[at], 0, block.last_column), block.values[at]);
  }
}

}  // namespace linregc
