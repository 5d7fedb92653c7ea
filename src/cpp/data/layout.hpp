// The parts of a Table, and how each kind is read.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "data/column_reader.hpp"
#include "data/level_range.hpp"
#include "kernels/sparse.hpp"

namespace linregc {

// Room for a block of sparse rows.
struct SparseBuffer {
  void make_room(Index entries) {
    columns.resize(std::max(length(columns), entries));
    values.resize(columns.size());
  }

  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  std::vector<Index> places;  // of the entries of rows that are not adjacent
};

// Each kind of part has `width` features. For those from `col` on, `read` writes one column after
// another to `out`, and `multiply` adds each row's product with `coef` to `out`.

struct NumberPart {
  ColumnReader values;
  Index width = 1;
  std::optional<ColumnReader> low_values;  // for a column that a model has made in double-double

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
};

// The sparse kinds also say how many entries each row has at most, by adding to room[i], and have
// `for_each_entry` call visit(i, feature, value).

struct FactorPart {
  FactorPart(Factor factor, Index rows);

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
  [[nodiscard]] Index entries_in_row() const { return std::max<Index>(1, length(multipliers)); }
  void count_entries(const RowSpan& rows, Index* room) const;
  // A null is a NaN in feature 0. The base level has a negative feature.
  template <class Visit>
  void for_each_entry(const RowSpan& rows, bool low, const Visit& visit) const;

  ColumnReader codes;
  std::vector<Index> dummy_of_code;
  std::vector<ColumnReader> multipliers;
  Index width;
};

// It reads the caller's arrays if each row's indices ascend, and otherwise a sorted copy.
class CsrPart {
 public:
  CsrPart(const Csr& given, Index rows);

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
  void count_entries(const RowSpan& rows, Index* room) const;
  template <class Visit>
  void for_each_entry(const RowSpan& rows, bool low, const Visit& visit) const;
  // Indices other than int32, and values other than float64, are converted in the buffer.
  kernels::SparseBlock block(Index row, Index count, SparseBuffer& buffer) const;
  kernels::SparseBlock block(const RowSpan& rows, SparseBuffer& buffer) const;

  Index width;
  double epsilon;

 private:
  void borrow(const Csr& given, Index rows);
  // Returns the first, and writes the others' distances from it.
  Index read_starts(Index row, Index count, Index* out) const;
  [[nodiscard]] SparseBuffer in_order(Index rows) const;
  void read_extents(const RowSpan& rows, Index* firsts, Index* counts) const;
  void read_columns(const RowSpan& entries, double* room, std::int32_t* out) const;

  ColumnReader starts_;
  ColumnReader indices_;
  ColumnReader values_;
  Index entries_ = 0;
  const std::int32_t* columns_ = nullptr;  // the indices, if they are adjacent int32
  std::shared_ptr<const SparseBuffer> sorted_;
};

class Layout {
 public:
  using Part = std::variant<NumberPart, FactorPart, CsrPart>;

  explicit Layout(Index row_count) : rows(row_count) {}
  void add(Part part);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] Index cols() const { return firsts_.back(); }
  [[nodiscard]] double epsilon(Index col) const;
  [[nodiscard]] bool is_stored_sparse(Index col) const {
    return !std::holds_alternative<NumberPart>(parts_[part_of(col)]);
  }
  // Calls visit(column, reader) for each part that is a column of numbers.
  template <class Visit>
  void for_each_number(const Visit& visit) const {
    for (Index p = 0; p < length(parts_); ++p) {
      if (const auto* part = std::get_if<NumberPart>(&parts_[p])) visit(firsts_[p], part->values);
    }
  }

  // Writes `count` columns from `col` on, one after another.
  void read(const RowSpan& span, Index col, Index count, double* out, bool low) const;
  // Where those columns lie, if all are plain float64 in these rows.
  bool find_in_place(const RowSpan& span, Index col, Index count, const double** out) const;
  // The span may be of any length.
  void multiply(const RowSpan& span, const double* coef, double* out) const;
  // The entries of the sparse parts.
  kernels::SparseBlock read_sparse(const RowSpan& span, SparseBuffer& buffer) const;

  Index rows;
  // If the first parts are the columns of a matrix of floats that is stored by rows, this is it.
  MatrixView leading_matrix;
  Index sparse_columns = 0;
  bool has_csr = false;
  bool has_low_parts = false;    // 64-bit integers, or a column in double-double
  LevelRange widest_factor;      // of those with at most one entry in a row
  bool has_every_level = false;  // of some factor, whose dummies then add up to 1

 private:
  [[nodiscard]] Index part_of(Index col) const {
    return std::upper_bound(firsts_.begin(), firsts_.end(), col) - firsts_.begin() - 1;
  }
  [[nodiscard]] const double* in_place(Index part, const RowSpan& span) const {
    const auto* number = std::get_if<NumberPart>(&parts_[part]);
    return number == nullptr ? nullptr : number->values.in_place(span);
  }

  std::vector<Part> parts_;
  std::vector<Index> firsts_{0};  // each part's first feature, and then the end
};

}  // namespace linregc
