// One stored column, in any type and any number of chunks, read as float64.
#pragma once

#include "linalg/matrix.hpp"
#include "linregc/table.hpp"

namespace linregc {

// Up to kernels::kBlockRows rows of the caller's data: those listed, or those from `first` on.
struct RowSpan {
  Index first;
  Index count;
  const Index* list = nullptr;

  Index operator[](Index i) const { return list == nullptr ? first + i : list[i]; }
};

Index size_of(Dtype dtype);  // in bytes; 0 for bits
double epsilon_of(Dtype dtype);
inline bool is_float(Dtype dtype) { return dtype <= Dtype::float32; }
inline bool is_64_bit_integer(Dtype dtype) {
  return dtype == Dtype::int64 || dtype == Dtype::uint64;
}
inline const void* advanced(const void* data, Dtype dtype, Index elements) {
  return static_cast<const char*>(data) + (elements * size_of(dtype));
}

class ColumnReader {
 public:
  ColumnReader() = default;
  // Throws InputError unless the column has this many rows.
  ColumnReader(Column column, Index rows);

  [[nodiscard]] Dtype dtype() const { return column_.dtype; }
  [[nodiscard]] double epsilon() const { return std::max(column_.epsilon, epsilon_of(dtype())); }
  [[nodiscard]] bool is_one_chunk() const { return column_.chunks.size() == 1; }

  // A null is NaN. With `low`, writes what float64 leaves out of each value.
  void read(const RowSpan& rows, double* out, bool low = false) const;
  // The rows' own memory, as far as it lies in one chunk. It has no rows if they are bits.
  [[nodiscard]] MatrixView memory(Index row, Index count) const;
  // The same if kernels can read all of them there, and otherwise a view that is not given.
  [[nodiscard]] MatrixView in_place(const RowSpan& rows) const;

 private:
  [[nodiscard]] Index chunk_of(Index row) const {
    return is_one_chunk()
               ? 0
               : std::upper_bound(starts_.begin(), starts_.end(), row) - starts_.begin() - 1;
  }
  void read_chunk(Index chunk, const RowSpan& rows, double* out, bool low) const;

  Column column_;
  std::vector<Index> starts_;  // of each chunk, and then the end
};

}  // namespace linregc
