#include "kernels/sparse.hpp"

namespace linregc::kernels {
namespace {

LINREGC_INLINE Index column_of(const SparseBlock& block, Index at) {
  const auto column = static_cast<std::uint32_t>(block.columns[at]);
  return column < block.last_column ? column : block.last_column;
}

// The CPU cannot foresee where a row ends, which costs more than a few entries do. So short rows
// are taken in one loop over all their entries, each of which looks up its row.
constexpr Index kMaxEntriesInShortRows = 6 * kBlockRows;

LINREGC_INLINE bool has_short_rows(const SparseBlock& block) {
  const Index entries = block.starts[block.rows];
  return entries <= kMaxEntriesInShortRows &&
         entries * kBlockRows <= kMaxEntriesInShortRows * block.rows;
}

// Calls visit(row, entry).
template <class Visit>
LINREGC_INLINE void for_each_short_entry(const SparseBlock& block, const Visit& visit) {
  const Index entries = block.starts[block.rows];
  std::int32_t starting[kMaxEntriesInShortRows + 1];  // the last row that starts at each entry
  std::memset(starting, 0, (entries + 1) * sizeof starting[0]);
  for (Index i = 0; i < block.rows; ++i) starting[block.starts[i]] = static_cast<std::int32_t>(i);
  std::int32_t row = 0;
  for (Index at = 0; at < entries; ++at) {
    row = starting[at] > row ? starting[at] : row;
    visit(row, at);
  }
}

void multiply(const SparseBlock& given, const double* coef, double* out) {
  const SparseBlock block = given;
  if (has_short_rows(block)) {
    for_each_short_entry(
        block, [&](Index i, Index at) { out[i] += block.values[at] * coef[column_of(block, at)]; });
    return;
  }
  for (Index i = 0; i < block.rows; ++i) {
    double sum = out[i];
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at)
      sum += block.values[at] * coef[column_of(block, at)];
    out[i] = sum;
  }
}

void multiply_both_ways(const SparseBlock& given, const double* weights, CoefAndSum* columns,
                        double* out) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    if (weights[i] == 0) continue;
    const Index first = block.starts[i];
    const Index end = block.starts[i + 1];
    double even = out[i];
    double odd = 0;
    Index at = first;
    for (; at + 2 <= end; at += 2) {
      even = mul_add(block.values[at], columns[column_of(block, at)].coef, even);
      odd = mul_add(block.values[at + 1], columns[column_of(block, at + 1)].coef, odd);
    }
    if (at < end) even = mul_add(block.values[at], columns[column_of(block, at)].coef, even);
    out[i] = even + odd;
    const double factor = weights[i] * out[i];
    for (at = first; at < end; ++at) {
      double& sum = columns[column_of(block, at)].sum;
      sum = mul_add(block.values[at], factor, sum);
    }
  }
}

void add_transposed(const SparseBlock& given, const double* in, double* sums) {
  const SparseBlock block = given;
  if (has_short_rows(block)) {
    for_each_short_entry(block, [&](Index i, Index at) {
      double& sum = sums[column_of(block, at)];
      sum = mul_add(block.values[at], in[i], sum);
    });
    return;
  }
  for (Index i = 0; i < block.rows; ++i) {
    const double multiplier = in[i];
    const Index end = block.starts[i + 1];
    for (Index at = block.starts[i]; at < end; ++at) {
      double& sum = sums[column_of(block, at)];
      sum = mul_add(block.values[at], multiplier, sum);
    }
  }
}

// The numbers of columns lie all over memory, so those of later entries are fetched meanwhile.
LINREGC_INLINE void prefetch_column(const SparseBlock& block, Index at, const double* numbers,
                                    Index width) {
  constexpr Index kEntriesAhead = 12;
  if (at + kEntriesAhead >= block.starts[block.rows]) return;
  const double* row = numbers + (column_of(block, at + kEntriesAhead) * width);
  for (Index c = 0; c < width; c += 8) prefetch<1>(bit_cast<std::uintptr_t>(row + c));
}

void multiply_rows(const SparseBlock& given, const double* coef, Index width, double* out) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    const Index end = block.starts[i + 1];
    for (Index c = 0; c < width; c += kLanes) {
      Vec even{};
      Vec odd{};
      for (Index at = block.starts[i]; at < end; ++at) {
        if (c == 0) prefetch_column(block, at, coef, width);
        const Vec numbers = load(coef + (column_of(block, at) * width) + c);
        const Vec sum = mul_add(splat(block.values[at]), numbers, even);
        even = odd;  // two sums take turns, so that neither waits for its last product
        odd = sum;
      }
      store(out + (i * width) + c, even + odd);
    }
  }
}

void add_transposed_rows(const SparseBlock& given, const double* in, Index width, double* sums) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    const Index end = block.starts[i + 1];
    for (Index at = block.starts[i]; at < end; ++at) {
      prefetch_column(block, at, sums, width);
      const Vec value = splat(block.values[at]);
      double* row = sums + (column_of(block, at) * width);
      for (Index c = 0; c < width; c += kLanes)
        store(row + c, mul_add(value, load(in + (i * width) + c), load(row + c)));
    }
  }
}

// What the columns of a vector's worth of entries have in `numbers`.
LINREGC_INLINE Twofold<Vec> gather_for(const SparseBlock& block, Index at, const DD* numbers) {
  Vec hi{};
  Vec lo{};
  LINREGC_UNROLLED
  for (int lane = 0; lane < kLanes; ++lane) {
    const DD& number = numbers[column_of(block, at + lane)];
    hi[lane] = number.hi;
    lo[lane] = number.lo;
  }
  return {hi, lo};
}

void multiply_exactly(const SparseBlock& given, const DD* coef, Columns out) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    DD sum{out.hi[i], out.lo[i]};
    Index at = block.starts[i];
    const Index end = block.starts[i + 1];
    if (end - at >= 2 * kLanes) {
      Twofold<Vec> lanes{};
      for (; at + kLanes <= end; at += kLanes)
        add_product(lanes, {load(block.values + at), Vec{}}, gather_for(block, at, coef));
      sum += sum_lanes(lanes);
    }
    for (; at < end; ++at) add_product(sum, DD{block.values[at], 0}, coef[column_of(block, at)]);
    sum = exact_sum(sum.hi, sum.lo);
    out.hi[i] = sum.hi;
    out.lo[i] = sum.lo;
  }
}

void add_transposed_exactly(const SparseBlock& given, Columns multipliers, DD* sums) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    const DD factor{multipliers.hi[i], multipliers.lo[i]};
    const Twofold<Vec> factors{splat(factor.hi), splat(factor.lo)};
    Index at = block.starts[i];
    const Index end = block.starts[i + 1];
    for (; at + kLanes <= end; at += kLanes) {  // a row's columns all differ
      const Twofold<Vec> next =
          gather_for(block, at, sums) + (factors * Twofold<Vec>{load(block.values + at), Vec{}});
      LINREGC_UNROLLED
      for (int lane = 0; lane < kLanes; ++lane)
        sums[column_of(block, at + lane)] = {next.hi[lane], next.lo[lane]};
    }
    for (; at < end; ++at) sums[column_of(block, at)] += factor * DD{block.values[at], 0};
  }
}

void add_panel_products(const SparseBlock& given, Columns panel, Index cols, Index width,
                        double* work, double* sums) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    for (Index j = 0; j < cols && i % kRowGroup == 0; ++j) {
      const Index from = (j * kColumnStride) + i;
      LINREGC_UNROLLED
      for (Index k = 0; k < kRowGroup; ++k) work[(2 * k * width) + j] = panel.hi[from + k];
      for (Index k = 0; k < kRowGroup && panel.lo != nullptr; ++k)
        work[(((2 * k) + 1) * width) + j] = panel.lo[from + k];
    }
    const double* row = work + (2 * width * (i % kRowGroup));
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at) {
      double* to = sums + (2 * width * column_of(block, at));
      const double value = block.values[at];
      for (Index j = 0; j < cols; j += kLanes) {
        Twofold<Vec> term{load(row + j), panel.lo == nullptr ? Vec{} : load(row + width + j)};
        if (value != 1) term = term * Twofold<Vec>{splat(value), Vec{}};
        const Twofold<Vec> sum = Twofold<Vec>{load(to + j), load(to + width + j)} + term;
        store(to + j, sum.hi);
        store(to + width + j, sum.lo);
      }
    }
  }
}

// Where the products of a column start, and where that with an earlier one or itself lies among
// them.
LINREGC_INLINE std::size_t row_of(std::size_t column, std::size_t leading) {
  const std::size_t whole = column < leading ? column : leading;
  return (whole * (whole + 1) / 2) + ((column - whole) * (leading + 1));
}
LINREGC_INLINE std::size_t place_in_row(std::size_t column, std::size_t leading) {
  return column < leading ? column : leading;
}

// A count that wraps around carries its 2^16 to the triangle.
LINREGC_INLINE void count_pair(std::size_t place, const PairTable& table) {
  if (++table.counts[place] == 0) table.triangle[place] += DD{0x1p16, 0};
}

constexpr int kShortRow = 8;
constexpr Index kEntriesAhead = 3;

// With its columns in registers, no count waits for the one before it to be stored.
LINREGC_INLINE void count_short_row(const std::int32_t* columns, Index size,
                                    const PairTable& table) {
  std::size_t held[kShortRow] = {};
  LINREGC_UNROLLED
  for (int a = 0; a < kShortRow; ++a) held[a] = columns[a < size ? a : 0];
  LINREGC_UNROLLED
  for (int a = 0; a < kShortRow; ++a) {
    if (a == size) return;
    const std::size_t row = row_of(held[a], table.leading);
    LINREGC_UNROLLED
    for (int b = 0; b < a; ++b) count_pair(row + held[b], table);
    count_pair(row + place_in_row(held[a], table.leading), table);
  }
}

LINREGC_INLINE void add_row_pairs(const SparseBlock& block, Index first, Index end, double weight,
                                  bool ones, const PairTable& table) {
  for (Index a = first; a < end; ++a) {
    const std::size_t row = row_of(block.columns[a], table.leading);
    if (ones) {
      for (Index b = first; b <= a; ++b)
        count_pair(row + place_in_row(block.columns[b], table.leading), table);
      continue;
    }
    const DD left = exact_product(weight, block.values[a]);
    // The triangle seldom fits in the cache, so the sums of a later entry are fetched meanwhile.
    const std::size_t later_row =
        row_of(block.columns[a + kEntriesAhead < end ? a + kEntriesAhead : a], table.leading);
    const auto later = bit_cast<std::uintptr_t>(table.triangle + later_row);
    for (Index b = first; b <= a; ++b) {
      const std::size_t place = place_in_row(block.columns[b], table.leading);
      prefetch<1>(later + (place * sizeof(DD)));
      table.triangle[row + place] += left * DD{block.values[b], 0};
    }
  }
}

void add_pairs(const SparseBlock& given, const double* weights, const PairTable& given_table) {
  const SparseBlock block = given;
  const PairTable table = given_table;
  bool are_all_ones = true;
  for (Index at = 0; at < block.starts[block.rows]; ++at) are_all_ones &= block.values[at] == 1;
  for (Index i = 0; i < block.rows; ++i) {
    const Index first = block.starts[i];
    Index end = block.starts[i + 1];
    if (!table.has_trailing && end > first && block.columns[end - 1] >= table.leading) --end;
    const double weight = weights == nullptr ? 1 : weights[i];
    bool ones = weight == 1;
    for (Index a = first; a < end && !are_all_ones; ++a) ones = ones && block.values[a] == 1;
    if (ones && end > first && end - first <= kShortRow) {
      count_short_row(block.columns + first, end - first, table);
    } else {
      add_row_pairs(block, first, end, weight, ones, table);
    }
  }
}

constexpr SparseKernels kTable{multiply,
                               multiply_both_ways,
                               add_transposed,
                               multiply_rows,
                               add_transposed_rows,
                               multiply_exactly,
                               add_transposed_exactly,
                               add_panel_products,
                               add_pairs};

}  // namespace

template <>
const SparseKernels& table_for<SparseKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
