// The only code that knows how a table of numbers is stored. Everything above reads X, y and the
// weights through these few verbs, as float64.
#pragma once

#include "kernels/slab.hpp"
#include "linalg/matrix.hpp"

namespace linregc {

// A borrowed view, cheap to copy.
class Design {
 public:
  Design() = default;
  Design(const MatrixView& view) : view_(view) {}
  // One column, with *value in every row.
  static Design constant(const double* value, Index rows) { return {{value, rows, 1, 0, 0}}; }

  [[nodiscard]] Index rows() const { return view_.rows; }
  [[nodiscard]] Index cols() const { return view_.cols; }
  // False for an optional argument that was left out.
  [[nodiscard]] bool given() const { return view_.given(); }
  [[nodiscard]] bool is_readable() const { return view_.data != nullptr || rows() == 0; }
  // Null if the columns have no names.
  [[nodiscard]] const char* name(Index col) const {
    return view_.names == nullptr ? nullptr : view_.names[col];
  }
  // The machine epsilon of the type that a column was stored in.
  [[nodiscard]] double epsilon(Index col) const;
  // Whether it is quicker to read along the rows than down the columns.
  [[nodiscard]] bool is_row_major() const { return view_.col_stride == 1; }

  // `count` rows, `step` apart, from row `first` on; and a range of the columns.
  [[nodiscard]] Design row_range(Index first, Index count, Index step = 1) const;
  [[nodiscard]] Design column_range(Index first, Index count) const;

  double operator()(Index row, Index col = 0) const { return view_(row, col); }

  // Calls visit(x) with a function x(j) that gives the entries of one row.
  template <class Visit>
  void with_row(Index row, const Visit& visit) const {
    with_values([&](const auto* data) {
      data += row * view_.row_stride;
      if (view_.col_stride == 1) {
        visit([data](Index j) -> double { return data[j]; });
      } else {
        visit([data, stride = view_.col_stride](Index j) -> double { return data[j * stride]; });
      }
    });
  }

  // out[i * row_step + j * col_step] = (*this)(rows[i], j)
  void gather(const Index* rows, Index count, double* out, Index row_step, Index col_step) const;

  // Each packs `count` rows from `row` on, as (x * scale - shift) * factor: into a panel, or into a
  // slab from its column `first` on. `factor` has an entry for each row, or is null.
  void pack(Index row, Index count, const double* scale, const double* shift, const double* factor,
            double* panel) const;
  void pack_slab(Index row, Index count, const double* scale, const double* shift,
                 const double* factor, Index first, double* slab) const;
  // The same into a panel, with rows and columns exchanged.
  void pack_transposed(Index col, Index count, const double* scale, const double* shift,
                       double* panel) const;

  // out[i] = row (row + i) . coef + intercept, summed as a plain loop does on any CPU. Returns
  // whether all are finite.
  bool multiply(Index row, Index count, const double* coef, double intercept, double* out) const;

  // The memory that holds some rows, or columns, to prefetch. It is empty if they are scattered.
  [[nodiscard]] kernels::Lookahead::Run memory_of_rows(Index row, Index count) const;
  [[nodiscard]] kernels::Lookahead::Run memory_of_columns(Index col, Index count) const;
  void prefetch(Index row, Index count) const;

 private:
  template <class Visit>
  void with_values(const Visit& visit) const {
    if (view_.dtype == Dtype::float64) {
      visit(static_cast<const double*>(view_.data));
    } else {
      visit(static_cast<const float*>(view_.data));
    }
  }
  [[nodiscard]] Design transposed() const;

  MatrixView view_;
};

// Calls visit(offset from run.first) for each of its cache lines.
template <class Visit>
void for_each_line(const kernels::Lookahead::Run& run, const Visit& visit) {
  for (Index span = 0; span < run.spans; ++span) {
    for (Index at = 0; at < run.bytes; at += 64) visit((span * run.step) + at);
  }
}

}  // namespace linregc
