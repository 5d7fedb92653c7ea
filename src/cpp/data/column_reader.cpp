#include "data/column_reader.hpp"

#include <array>

#include "kernels/convert.hpp"
#include "runtime/messages.hpp"

namespace linregc {

double epsilon_of(Dtype dtype) {
  if (!is_float(dtype)) return 0;
  return dtype == Dtype::float64 ? kEpsilon : 0x1p-23;
}

ColumnReader::ColumnReader(Column column, Index rows) : column_(std::move(column)), starts_{0} {
  if (dtype() > Dtype::bit) throw InputError("a column has no valid dtype");
  for (const Chunk& chunk : column_.chunks) {
    if (chunk.rows < 0 || chunk.first_bit < 0 || (chunk.data == nullptr && chunk.rows > 0))
      throw InputError("a column has a chunk of negative size, or with a null data pointer");
    starts_.push_back(starts_.back() + chunk.rows);
  }
  if (starts_.back() != rows) {
    throw InputError("a column has " + count_of(starts_.back(), "value") + " where " +
                     std::to_string(rows) + " are expected");
  }
}

// `rows` count from the chunk's start.
void ColumnReader::read_chunk(Index chunk, const RowSpan& rows, double* out, bool low) const {
  const Chunk& from = column_.chunks[chunk];
  const auto bit = [&](const void* bits, Index i) {
    const Index at = from.first_bit + rows[i];
    return (static_cast<const std::uint8_t*>(bits)[at / 8] >> (at % 8) & 1) != 0;
  };
  if (dtype() == Dtype::bit) {
    for (Index i = 0; i < rows.count; ++i) out[i] = !low && bit(from.data, i) ? 1 : 0;
  } else {
    const Index first = rows.list == nullptr ? rows.first : 0;
    kernels::active<kernels::ConvertKernels>().convert(
        {advanced(from.data, dtype(), first * from.stride), dtype(), rows.count, from.stride,
         rows.list},
        low, out);
  }
  if (from.valid != nullptr) {
    for (Index i = 0; i < rows.count; ++i) out[i] = bit(from.valid, i) ? out[i] : kNaN;
  }
  if (from.missing != nullptr) {
    for (Index i = 0; i < rows.count; ++i) out[i] = from.missing[rows[i]] ? kNaN : out[i];
  }
}

void ColumnReader::read(const RowSpan& rows, double* out, bool low) const {
  if (is_one_chunk()) {
    read_chunk(0, rows, out, low);
    return;
  }
  for (Index done = 0; done < rows.count;) {
    const Index chunk = chunk_of(rows[done]);
    const Index start = starts_[chunk];
    const Index end = starts_[chunk + 1];
    Index count = std::min(rows.count - done, end - rows[done]);
    std::array<Index, kernels::kBlockRows> within;
    if (rows.list != nullptr) {
      for (count = 0;
           done + count < rows.count && rows[done + count] >= start && rows[done + count] < end;
           ++count)
        within[count] = rows[done + count] - start;
    }
    read_chunk(chunk, {rows[done] - start, count, rows.list == nullptr ? nullptr : within.data()},
               out + done, low);
    done += count;
  }
}

}  // namespace linregc
