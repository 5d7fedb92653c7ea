// One stored column, in any type and any number of chunks, read as float64.
#pragma once

#include <array>

#include "linalg/matrix.hpp"
#include "linregc/table.hpp"

namespace linregc {

// Up to kernels::kBlockRows rows of the caller's data: those listed, or those from `first` on.
struct RowSpan {
  Index first;
  Index count;
  const Index* list = nullptr;

  Index operator[](Index i) const { return list == nullptr ? first + i : list[i]; }
  [[nodiscard]] RowSpan part(Index from, Index most) const {
    return {first + from, std::min(most, count - from), list == nullptr ? nullptr : list + from};
  }
};

// In bytes; 0 for bits.
inline Index size_of(Dtype dtype) {
  static constexpr std::array<Index, 11> kSizes{8, 4, 1, 2, 4, 8, 1, 2, 4, 8, 0};
  return kSizes[static_cast<int>(dtype)];
}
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

  // A null is NaN. With `low`, writes what float64 leaves out of each value. A span without a list
  // may be of any length.
  void read(const RowSpan& rows, double* out, bool low = false) const;
  // Where a row lies, and the bytes from one row to the next: 0 for bits.
  [[nodiscard]] std::pair<const void*, Index> address_of(Index row) const {
    const Index chunk = chunk_of(row);
    const Chunk& from = column_.chunks[chunk];
    return {advanced(from.data, dtype(), (row - starts_[chunk]) * from.stride),
            from.stride * size_of(dtype())};
  }
  // The rows' own memory if they are adjacent, of type T and without nulls; or else null.
  template <class T = double>
  [[nodiscard]] const T* in_place(const RowSpan& rows) const {
    if (rows.list != nullptr || rows.count == 0 || dtype() != dtype_of<T>()) return nullptr;
    const Index chunk = chunk_of(rows.first);
    const Chunk& from = column_.chunks[chunk];
    const bool is_plain = from.stride == 1 && from.valid == nullptr && from.missing == nullptr &&
                          rows.first + rows.count <= starts_[chunk + 1];
    return is_plain ? static_cast<const T*>(from.data) + (rows.first - starts_[chunk]) : nullptr;
  }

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
