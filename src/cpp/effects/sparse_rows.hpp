// A sparse matrix, stored by rows, for the systems of absorbed levels.
#pragma once

#include <numeric>

#include "linalg/matrix.hpp"

namespace linregc {

// Where the entries are. A row's columns are in no order.
struct SparsePattern {
  [[nodiscard]] Index rows() const { return length(starts) - 1; }
  [[nodiscard]] Index entries() const { return length(columns); }
  [[nodiscard]] Index entries_in(Index row) const { return starts[row + 1] - starts[row]; }

  void append(const SparsePattern& more) {
    for (Index row = 1; row <= more.rows(); ++row) starts.push_back(entries() + more.starts[row]);
    columns.insert(columns.end(), more.columns.begin(), more.columns.end());
  }

  // Calls moved(from, to) with each entry's place here and in the result.
  template <class Moved>
  [[nodiscard]] SparsePattern transposed(Index cols, const Moved& moved) const {
    SparsePattern result;
    result.starts.resize(cols + 1);
    for (const std::int32_t col : columns) ++result.starts[col + 1];
    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    reserve_large(result.columns, entries());
    result.columns.resize(entries());
    std::vector<Index> next = result.starts;
    for (Index row = 0; row < rows(); ++row) {
      for (Index at = starts[row]; at < starts[row + 1]; ++at) {
        const Index to = next[columns[at]]++;
        result.columns[to] = static_cast<std::int32_t>(row);
        moved(at, to);
      }
    }
    return result;
  }
  [[nodiscard]] SparsePattern transposed(Index cols) const {
    return transposed(cols, [](Index, Index) {});
  }

  std::vector<Index> starts{0};
  std::vector<std::int32_t> columns;
};

template <class T>
struct SparseRows : SparsePattern {
  void append_rows(const SparseRows& more) {
    append(more);
    values.insert(values.end(), more.values.begin(), more.values.end());
  }

  std::vector<T> values;
};

using SparseMatrix = SparseRows<double>;

template <class T>
SparseRows<T> transpose(const SparseRows<T>& matrix, Index cols) {
  std::vector<T> values;
  reserve_large(values, matrix.entries());
  values.resize(matrix.entries());
  SparsePattern pattern =
      matrix.transposed(cols, [&](Index from, Index to) { values[to] = matrix.values[from]; });
  return {std::move(pattern), std::move(values)};
}

// The product of v with a row, less its first `skipped` entries.
inline double row_times(const SparseMatrix& matrix, Index row, const double* v, Index skipped = 0) {
  std::array<double, 4> sums{};  // so that no addition waits for the last
  const Index end = matrix.starts[row + 1];
  Index at = matrix.starts[row] + skipped;
  for (; at + 4 <= end; at += 4) {
    for (Index k = 0; k < 4; ++k) sums[k] += matrix.values[at + k] * v[matrix.columns[at + k]];
  }
  for (; at < end; ++at) sums[0] += matrix.values[at] * v[matrix.columns[at]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// out += multiplier * the same row
inline void add_row(const SparseMatrix& matrix, Index row, double multiplier, double* out,
                    Index skipped = 0) {
  for (Index at = matrix.starts[row] + skipped; at < matrix.starts[row + 1]; ++at)
    out[matrix.columns[at]] += multiplier * matrix.values[at];
}

}  // namespace linregc
