// Tables as people hold them: separate columns, factors and sparse rows, all read in place.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "linregc/common.hpp"

namespace linregc {

// A run of a column's rows. Either kind of mask makes a row null, which counts as NaN.
struct Chunk {
  const void* data = nullptr;
  Index rows = 0;
  Index stride = 1;                     // in elements
  const std::uint8_t* valid = nullptr;  // optional, as in Arrow: a bit for each row, 0 for a null
  Index first_bit = 0;                  // the first row's place in `valid`, and in Dtype::bit data
  const bool* missing = nullptr;        // optional, as in pandas: true for a null
};

// Numbers of any type, in one or more chunks.
struct Column {
  Dtype dtype = Dtype::float64;
  std::vector<Chunk> chunks;
  double epsilon = 0;  // as in MatrixView

  Column() = default;
  template <class T>
  Column(const T* values, Index rows) : dtype(dtype_of<T>()), chunks{{values, rows}} {}
};

// A categorical column. It stands for its dummies, which are never stored.
struct Factor {
  static constexpr Index kBase = -1;     // a level without a dummy
  static constexpr Index kUnknown = -2;  // a level that counts as a null

  Column codes;  // whole numbers; a negative one is a null
  // For each code, which of the dummies is 1, counting from 0; or one of the two constants above.
  std::vector<Index> dummy_of_code;
  Index dummies = 0;
  // For an interaction: each dummy gives a feature for each of these, and is multiplied by it.
  std::vector<Column> multipliers;
};

// For codes from 0 to `levels` - 1. Each level but `base` has a dummy; -1 means that all have.
LINREGC_API Factor factor(Column codes, Index levels, Index base = 0);

// Compressed sparse rows. Row i has the entries from starts[i] up to starts[i + 1]. Their indices
// may come in any order, and repeated ones add up. Each array is one chunk.
struct Csr {
  Index cols = 0;
  Column starts;  // one more than there are rows
  Column indices;
  Column values;
};

// Parts side by side, which give their features in the order that they were added. It borrows their
// memory. A part whose sizes or indices are wrong throws InputError.
class LINREGC_API Table {
 public:
  explicit Table(Index rows);

  Table& add(Column column);
  Table& add(Factor factor);
  Table& add(const Csr& sparse);

  // What any call takes as X, y or weights. It lasts until this table is changed or destroyed.
  [[nodiscard]] MatrixView view() const;

 private:
  Layout& unshared();

  std::shared_ptr<Layout> layout_;
};

// The rows, ascending, in which any of these views has a NaN or a null: what MatrixView::skipped
// takes. Views that are not given are passed over.
LINREGC_API std::vector<Index> missing_rows(const std::vector<MatrixView>& views,
                                            const RunOptions& options = {});

// For a view of one column of codes, from 0 to `codes` - 1: how many rows of positive weight have
// each. Nulls and negative codes are passed over.
LINREGC_API std::vector<Index> count_codes(const MatrixView& column, Index codes,
                                           const MatrixView& sample_weight = {},
                                           const RunOptions& options = {});

}  // namespace linregc
