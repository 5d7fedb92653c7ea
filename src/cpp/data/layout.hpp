// The parts of a Table, and how each kind is read.
#pragma once

#include <memory>
#include <variant>

#include "data/column_reader.hpp"
#include "kernels/sparse.hpp"

namespace linregc {

// Room for a block of sparse rows.
struct SparseBuffer {
  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

// Each kind of part has `width` features. For those from `col` on, `read` writes one column after
// another to `out`, and `multiply` adds each row's product with `coef` to `out`.

struct NumberPart {
  ColumnReader values;
  Index width = 1;

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
};

// The sparse kinds also say how many entries a row has at most, and append them: row i's go to
// buffer[next[i]++], with `first` added to their columns.

struct FactorPart {
  FactorPart(Factor factor, Index rows);

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
  [[nodiscard]] Index entries_in(Index /*row*/) const {
    return std::max<Index>(1, length(multipliers));
  }
  void append(const RowSpan& rows, Index first, Index* next, SparseBuffer& buffer) const;
  // Calls visit(i, feature, value) for each entry. A null is a NaN in feature 0.
  template <class Visit>
  void for_each_entry(const RowSpan& rows, bool low, const Visit& visit) const;

  ColumnReader codes;
  std::vector<Index> dummy_of_code;
  std::vector<ColumnReader> multipliers;
  Index width;
};

struct CsrPart {
  CsrPart(const Csr& given, Index rows);

  void read(const RowSpan& rows, Index col, Index cols, double* out, bool low) const;
  void multiply(const RowSpan& rows, const double* coef, double* out) const;
  [[nodiscard]] Index entries_in(Index row) const { return starts[row + 1] - starts[row]; }
  void append(const RowSpan& rows, Index first, Index* next, SparseBuffer& buffer) const;
  [[nodiscard]] kernels::SparseBlock block(Index row, Index count) const;

  Index width;
  double epsilon;
  // The caller's arrays, where they are int32 and float64 and in order, and otherwise copies.
  std::vector<Index> starts;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  std::shared_ptr<SparseBuffer> copies = std::make_shared<SparseBuffer>();
};

class Layout {
 public:
  using Part = std::variant<NumberPart, FactorPart, CsrPart>;

  explicit Layout(Index row_count) : rows(row_count) {}
  void add(Part part);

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
  // The span may be of any length.
  void multiply(const RowSpan& span, const double* coef, double* out) const;
  // The entries of the sparse parts.
  kernels::SparseBlock read_sparse(const RowSpan& span, SparseBuffer& buffer) const;

  Index rows;
  Index sparse_columns = 0;
  bool has_csr = false;
  bool has_64_bit_integers = false;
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
