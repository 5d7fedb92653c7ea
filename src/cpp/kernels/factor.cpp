#include "kernels/factor.hpp"

namespace linregc::kernels {
namespace {

using Pair = Twofold<Vec>;

LINREGC_INLINE Pair load_both(const double* hi, const double* lo, Index at) {
  return {load(hi + at), lo == nullptr ? Vec{} : load(lo + at)};
}

LINREGC_INLINE void store_both(Columns out, Index at, Pair value) {
  store(out.hi + at, value.hi);
  store(out.lo + at, value.lo);
}

LINREGC_INLINE DD entry(const FactorRows& rows, Index at) {
  return {rows.hi[at], rows.lo == nullptr ? 0 : rows.lo[at]};
}

LINREGC_INLINE Pair splat_both(DD x) { return {splat(x.hi), splat(x.lo)}; }

template <bool Exact, int Width>
LINREGC_INLINE void add_rows_at(const FactorRows& rows, Index count, Index column, Index j,
                                Columns out) {
  Pair sums[Width];
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v)
    sums[v] = load_both(out.hi, Exact ? out.lo : nullptr, j + (v * kLanes));
  for (Index row = 0; row < count * rows.stride; row += rows.stride) {
    const Pair a{splat(rows.hi[row + column]), Exact ? splat(rows.lo[row + column]) : Vec{}};
    LINREGC_UNROLLED
    for (int v = 0; v < Width; ++v) {
      const Index at = row + j + (v * kLanes);
      if constexpr (Exact) {
        add_product(sums[v], a, Pair{load(rows.hi + at), load(rows.lo + at)});
      } else {
        sums[v].hi = mul_add(a.hi, load(rows.hi + at), sums[v].hi);
      }
    }
  }
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) {
    if constexpr (Exact) {
      store_both(out, j + (v * kLanes), exact_sum(sums[v].hi, sums[v].lo));
    } else {
      store(out.hi + j + (v * kLanes), sums[v].hi);
    }
  }
}

template <bool Exact, int Width>
void add_rows_from(const FactorRows& rows, Index count, Index column, Index j, Index size,
                   Columns out) {
  for (; j + ((Width - 1) * kLanes) < size; j += Width * kLanes)
    add_rows_at<Exact, Width>(rows, count, column, j, out);
  if constexpr (Width > 1) add_rows_from<Exact, Width / 2>(rows, count, column, j, size, out);
}

void add_rows(const FactorRows& rows, Index count, Index column, Index size, Columns out) {
  if (out.lo == nullptr) {
    add_rows_from<false, 8>(rows, count, column, 0, size, out);
  } else {
    add_rows_from<true, kLanes == 8 ? 4 : 2>(rows, count, column, 0, size, out);
  }
}

void scale(Columns in, DD multiplier, Index size, Columns out) {
  for (Index j = 0; j < size; j += kLanes) {
    if (out.lo == nullptr) {
      store(out.hi + j, load(in.hi + j) * multiplier.hi);
    } else {
      store_both(out, j, load_both(in.hi, in.lo, j) * splat_both(multiplier));
    }
  }
}

void subtract_squares(Columns in, Index size, Columns out) {
  for (Index j = 0; j < size; j += kLanes) {
    const Pair x = load_both(in.hi, in.lo, j);
    if (out.lo == nullptr) {
      store(out.hi + j, mul_add(x.hi, -x.hi, load(out.hi + j)));
    } else {
      store_both(out, j, load_both(out.hi, out.lo, j) - (x * x));
    }
  }
}

WeightedSums weighted_sums(const double* v, const double* norm, const double* rounding,
                           Index size) {
  Vec squares{};
  Vec absolute{};
  Index j = 0;
  for (; j + kLanes <= size; j += kLanes) {
    const Vec x = load(v + j);
    const Vec weighted = x * load(norm + j);
    squares += weighted * weighted;
    absolute += select(x < Vec{}, -x, x) * load(rounding + j);
  }
  WeightedSums sums{sum_lanes(squares), sum_lanes(absolute)};
  for (; j < size; ++j) {
    sums.squares += v[j] * norm[j] * (v[j] * norm[j]);
    sums.absolute += ::fabs(v[j]) * rounding[j];
  }
  return sums;
}

double largest_product(const double* a, const double* b, Index size) {
  Vec lanes{};
  for (Index j = 0; j < size; j += kLanes) {
    const Vec product = load(a + j) * load(b + j);
    lanes = select(product > lanes, product, lanes);
  }
  double largest = 0;
  for (int i = 0; i < kLanes; ++i) largest = lanes[i] > largest ? lanes[i] : largest;
  return largest;
}

void forward(const FactorRows& rows, Index size, DD* x, double* work) {
  const Columns remainder{work, work + size + 8};
  for (Index j = 0; j < size + kLanes; ++j) {
    remainder.hi[j] = j < size ? x[j].hi : 0;
    remainder.lo[j] = j < size ? x[j].lo : 0;
  }
  for (Index k = 0; k < size; ++k) {
    const Index row = k * rows.stride;
    x[k] = DD{remainder.hi[k], remainder.lo[k]} * entry(rows, row + k);
    const Pair multiplier = splat_both(-x[k]);
    // From the start of a vector, so that each load meets a whole store. Entries up to k are no
    // longer needed.
    for (Index j = (k + 1) / kLanes * kLanes; j < size; j += kLanes) {
      store_both(remainder, j,
                 load_both(remainder.hi, remainder.lo, j) +
                     (multiplier * load_both(rows.hi, rows.lo, row + j)));
    }
  }
}

void backward(const FactorRows& rows, Index size, DD* x, double* work) {
  const Columns known{work, work + size + 8};
  for (Index j = 0; j < size + kLanes; ++j) known.hi[j] = known.lo[j] = 0;
  for (Index k = size - 1; k >= 0; --k) {
    const Index row = k * rows.stride;
    // The newest entries go one at a time, since a vector of them would wait for their stores.
    const Index vectors_from = size - k > 2 * kLanes ? ((k / kLanes) + 1) * kLanes : size;
    DD sum{};
    if (vectors_from < size) {
      Pair lanes{};
      for (Index j = vectors_from; j < size; j += kLanes)
        add_product(lanes, load_both(rows.hi, rows.lo, row + j), load_both(known.hi, known.lo, j));
      sum = linregc::sum_lanes(lanes);
    }
    for (Index j = vectors_from - 1; j > k; --j) add_product(sum, entry(rows, row + j), x[j]);
    x[k] = (x[k] - exact_sum(sum.hi, sum.lo)) * entry(rows, row + k);
    known.hi[k] = x[k].hi;
    known.lo[k] = x[k].lo;
  }
}

double power_step(const FactorRows& rows, Index size, bool upper, const double* v, double* next) {
  double squared_norm = 0;
  for (Index k = 0; k < size; ++k) {
    const double* row = rows.hi + (k * rows.stride);
    const Index first = upper ? k + 1 : 0;
    const Index last = upper ? size : k;
    const Index whole = last - ((last - first) % kLanes);
    const double diagonal = upper ? 1 / row[k] : row[k];
    double sum = diagonal * v[k];
    if (first < whole) {
      Vec lanes{};
      for (Index j = first; j < whole; j += kLanes) lanes += load(row + j) * load(v + j);
      sum += sum_lanes(lanes);
    }
    for (Index j = whole; j < last; ++j) sum += row[j] * v[j];
    for (Index j = first; j < whole; j += kLanes)
      store(next + j, load(next + j) + (load(row + j) * sum));
    for (Index j = whole; j < last; ++j) next[j] += row[j] * sum;
    next[k] += diagonal * sum;
    squared_norm += sum * sum;
  }
  return squared_norm;
}

constexpr FactorKernels kTable{add_rows,        scale,   subtract_squares, weighted_sums,
                               largest_product, forward, backward,         power_step};

}  // namespace

template <>
const FactorKernels& table_for<FactorKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
