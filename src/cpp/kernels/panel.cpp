#include "kernels/panel.hpp"

#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

// Scales, shifts and weights one column's values, and writes them to the panel.
template <bool Weighted>
struct ColumnWriter {
  double scale;
  double shift;
  const double* factor;
  double* out;

  template <class V>
  void put(Index row, V x) const {
    // x * scale is exact, so this rounds once with or without a fused multiply-add.
    const V shifted = mul_add(x, scale - V{}, -shift - V{});
    if constexpr (Weighted) {
      const V multiplier = load<V>(factor + row);
      store(out + row, select(multiplier == V{}, V{}, shifted * multiplier));
    } else {
      store(out + row, shifted);
    }
  }
};

template <bool Weighted, class T>
LINREGC_INLINE void pack_pair(const T* from, Index stride, Index first, Index last,
                              ColumnWriter<Weighted> left, ColumnWriter<Weighted> right) {
  for (Index i = first; i < last; i += kRowGroup) {
    LINREGC_UNROLLED
    for (Index half = 0; half < kRowGroup; half += 4) {
      Quad a;
      Quad b;
      load_pair(from + ((i + half) * stride), stride, a, b);
      left.put(i + half, a);
      right.put(i + half, b);
    }
  }
}

template <bool Weighted, class T>
LINREGC_INLINE void pack_column(const T* from, Index stride, Index count,
                                ColumnWriter<Weighted> to) {
  const auto copy = [&](const auto& read) {
    for (Index i = 0; i < count; i += kRowGroup) {
      LINREGC_UNROLLED
      for (Index v = 0; v < kRowGroup; v += kLanes) to.put(i + v, read(i + v));
    }
  };
  if (stride == 1) {
    copy([&](Index i) {
      if (i % kRowGroup == 0)
        prefetch(bit_cast<std::uintptr_t>(from + i) + (2 * kBlockRows * sizeof(T)));
      return widen(from + i);
    });
  } else {
    copy([&](Index i) { return gather(from + (i * stride), stride); });
  }
}

#ifdef LINREGC_VEC_IS_M512
// Transposes the eight adjacent columns from j on.
template <class T, class WriterOf>
LINREGC_INLINE void pack_eight(const T* from, Index row_stride, Index first, Index last, Index j,
                               const WriterOf& writer_of) {
  for (Index i = first; i < last; i += 8) {
    Vec columns[8];
    load_square([=](int r) { return from + ((i + r) * row_stride) + j; }, columns);
    LINREGC_UNROLLED
    for (int c = 0; c < 8; ++c) writer_of(j + c).put(i, columns[c]);
  }
}
#endif

// Fetches what lies `prefetch_distance` bytes past each of those rows.
template <class T>
LINREGC_INLINE void prefetch_rows(const T* from, Index row_stride, Index first, Index last,
                                  Index prefetch_distance) {
  for (Index i = first; i < last; ++i)
    prefetch(bit_cast<std::uintptr_t>(from + (i * row_stride)) + prefetch_distance);
}

// Fills the last group of rows, which is not whole.
template <bool Weighted, class T>
void pack_last_group(const T* from, Index stride, Index first, Index count,
                     ColumnWriter<Weighted> to) {
  for (Index i = first; i < first + kRowGroup; ++i) {
    const double multiplier = Weighted ? to.factor[i] : 1.0;
    to.out[i] = i < count && multiplier != 0
                    ? ((from[i * stride] * to.scale) - to.shift) * multiplier
                    : 0.0;
  }
}

template <bool Weighted, class T>
void pack_from(const T* from, Index row_stride, Index col_stride, Index count, Index cols,
               const double* scale, const double* shift, const double* factor, double* out) {
  const auto writer_of = [=](Index j) {
    return ColumnWriter<Weighted>{scale[j], shift[j], factor, out + (j * kColumnStride)};
  };
  const Index whole = count - (count % kRowGroup);
  // Adjacent columns are transposed together, a chunk of rows at a time while it is in L1.
  const Index paired = col_stride == 1 && row_stride != 1 ? cols - (cols % 2) : 0;
  const Index chunk_rows = cols > 64 ? kRowGroup : 32;
  for (Index first = 0; first < whole && paired > 0; first += chunk_rows) {
    const Index last = first + chunk_rows < whole ? first + chunk_rows : whole;
    // As the chunk is read, so is the one a few kilobytes on, a cache line at a time.
    const Index prefetch_distance =
        (cols > 64 ? 2 * chunk_rows : 64) * row_stride * static_cast<Index>(sizeof(T));
    const auto look_ahead = [&](Index j) {
      prefetch_rows(from + j, row_stride, first, last, prefetch_distance);
    };
    Index j = 0;
#ifdef LINREGC_VEC_IS_M512
    for (; j + 8 <= paired; j += 8) {
      look_ahead(j);
      pack_eight(from, row_stride, first, last, j, writer_of);
    }
#endif
    for (; j < paired; j += 2) {
      if (j % 8 == 0 && cols >= 8) look_ahead(j);
      pack_pair(from + j, row_stride, first, last, writer_of(j), writer_of(j + 1));
    }
  }
  for (Index j = paired; j < cols; ++j)
    pack_column(from + (j * col_stride), row_stride, whole, writer_of(j));
  if (whole == count) return;
  for (Index j = 0; j < cols; ++j)
    pack_last_group(from + (j * col_stride), row_stride, whole, count, writer_of(j));
}

void pack(const MatrixView& view, Index row, Index count, Index cols, const double* scale,
          const double* shift, const double* factor, double* out) {
  const auto from = [&](const auto* data) {
    data += row * view.row_stride;
    if (factor == nullptr) {
      pack_from<false>(data, view.row_stride, view.col_stride, count, cols, scale, shift, factor,
                       out);
    } else {
      pack_from<true>(data, view.row_stride, view.col_stride, count, cols, scale, shift, factor,
                      out);
    }
  };
  if (view.dtype == Dtype::float64) {
    from(static_cast<const double*>(view.data));
  } else {
    from(static_cast<const float*>(view.data));
  }
}

Index weight_roots(double* weights, Index count, double scale, double* cofactor) {
  const Mask exponent_bits = bit_cast<Mask>(splat(HUGE_VAL));
  Vec used{};
  for (Index i = 0; i < count; i += kLanes) {
    const Vec given = load(weights + i);
    used += select(given == Vec{}, Vec{}, splat(1.0));
    const Vec weight = given * scale;
    Vec root = square_root(weight);  // NaN for a negative weight, which then shows in the sums
    if (cofactor != nullptr) {
      root = bit_cast<Vec>(bit_cast<Mask>(root) & exponent_bits);
      store(cofactor + i, select(root == Vec{}, Vec{}, weight / (root * root)));
    }
    store(weights + i, root);
  }
  return static_cast<Index>(sum_lanes(used));
}

// Multiplies the mantissas and adds the exponents, so that one logarithm serves all the values.
double sum_logs(const double* values, Index count) {
  constexpr double kLogOfTwo = 0.6931471805599453;
  const Mask exponent_bits = bit_cast<Mask>(splat(HUGE_VAL));
  const Mask mantissa_bits = bit_cast<Mask>(splat(0x1p-1022 - 0x1p-1074));
  const Mask one = bit_cast<Mask>(splat(1.0));
  Vec product = splat(1.0);
  std::int64_t exponents = 0;
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec given = load(values + i);
    const Mask bits = bit_cast<Mask>(select(given == Vec{}, splat(1.0), given));
    if (lane_bits(bit_cast<Vec>(bits & exponent_bits) == Vec{}) != 0) break;  // subnormal
    product = product * bit_cast<Vec>((bits & mantissa_bits) | one);
    for (int lane = 0; lane < kLanes; ++lane) exponents += (bits[lane] >> 52) - 1023;
  }
  double whole = 1;
  for (int lane = 0; lane < kLanes; ++lane) whole *= product[lane];
  double sum = ::log(whole) + (static_cast<double>(exponents) * kLogOfTwo);
  for (; i < count; ++i) sum += values[i] == 0 ? 0 : ::log(values[i]);
  return sum;
}

bool subtract_exactly(Columns column, Index count, double shift, const double* factor,
                      bool has_low) {
  Mask inexact{};
  for (Index i = 0; i < count; i += kLanes) {
    Twofold<Vec> difference = exact_sum(load(column.hi + i), load(factor + i) * -shift);
    if (has_low) difference = exact_sum(difference.hi, difference.lo + load(column.lo + i));
    store(column.hi + i, difference.hi);
    store(column.lo + i, difference.lo);
    inexact |= difference.lo != Vec{};
  }
  return lane_bits(inexact) != 0;
}

Twofold<Vec> load_twofold(Columns in, Index at) {
  return {load(in.hi + at), in.lo == nullptr ? Vec{} : load(in.lo + at)};
}

void multiply_exactly(Columns in, Index count, Index cols, const double* factor, Columns out) {
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < count; i += kLanes) {
      const Index at = (j * kColumnStride) + i;
      const Twofold<Vec> value = load_twofold(in, at);
      const Vec multiplier = load(factor + i);
      const Twofold<Vec> product = exact_product(value.hi, multiplier);
      store(out.hi + at, product.hi);
      store(out.lo + at, mul_add(value.lo, multiplier, product.lo));
    }
  }
}

void norms(const double* panel, Index count, Index cols, double* out) {
  for (Index j = 0; j < cols; j += 4) {
    Vec squares[4] = {Vec{}, Vec{}, Vec{}, Vec{}};
    for (Index i = 0; i < count; i += kLanes) {
      LINREGC_UNROLLED
      for (int c = 0; c < 4; ++c) {
        const Vec x = load(panel + ((j + c) * kColumnStride) + i);
        squares[c] += x * x;
      }
    }
    const Quad sums = sum_each(squares[0], squares[1], squares[2], squares[3]);
    for (int c = 0; c < 4; ++c) out[j + c] = square_root(sums[c]);
  }
}

template <int Vectors, bool CoefLow, bool ColumnLow>
void combine_rows(Columns in, Index row, Index cols, const DD* coef, double anchor, Columns out) {
  Twofold<Vec> sums[Vectors];
  LINREGC_UNROLLED
  for (int v = 0; v < Vectors; ++v) sums[v] = {splat(anchor), Vec{}};
  for (Index j = 0; j < cols; ++j) {
    if (coef[j].hi == 0) continue;
    const Twofold<Vec> multiplier{splat(coef[j].hi), splat(coef[j].lo)};
    LINREGC_UNROLLED
    for (int v = 0; v < Vectors; ++v) {
      const Index at = (j * kColumnStride) + row + (v * kLanes);
      const Vec x = load(in.hi + at);
      add_anchored_product(sums[v], x, multiplier.hi);
      if constexpr (CoefLow) sums[v].lo = mul_add(x, multiplier.lo, sums[v].lo);
      if constexpr (ColumnLow) sums[v].lo = mul_add(load(in.lo + at), multiplier.hi, sums[v].lo);
    }
  }
  LINREGC_UNROLLED
  for (int v = 0; v < Vectors; ++v) {
    const Twofold<Vec> sum = exact_sum(sums[v].hi - anchor, sums[v].lo);
    store(out.hi + row + (v * kLanes), sum.hi);
    store(out.lo + row + (v * kLanes), sum.lo);
  }
}

template <bool CoefLow, bool ColumnLow>
void combine(Columns in, Index count, Index cols, const DD* coef, double anchor, Columns out) {
  Index i = 0;
  for (; i + (4 * kLanes) <= count; i += 4 * kLanes)
    combine_rows<4, CoefLow, ColumnLow>(in, i, cols, coef, anchor, out);
  for (; i < count; i += kLanes)
    combine_rows<1, CoefLow, ColumnLow>(in, i, cols, coef, anchor, out);
}

void combine_exactly(Columns in, Index count, Index cols, const double* norms, const DD* coef,
                     Columns out) {
  double anchor = 0;
  bool coef_low = false;
  for (Index j = 0; j < cols; ++j) {
    anchor += kAnchorFactor * ::fabs(coef[j].hi) * norms[j];
    coef_low = coef_low || coef[j].lo != 0;
  }
  auto* chosen = coef_low ? combine<true, false> : combine<false, false>;
  if (in.lo != nullptr) chosen = combine<true, true>;
  chosen(in, count, cols, coef, anchor, out);
}

template <int Count>
void add_dots(Columns in, Index first, Index count, Columns other, DD* sums) {
  Twofold<Vec> lanes[Count] = {};
  for (Index i = 0; i < count; i += kLanes) {
    const Twofold<Vec> multiplier = load_twofold(other, i);
    for (int c = 0; c < Count; ++c) {
      add_product(lanes[c], load_twofold(in, ((first + c) * kColumnStride) + i), multiplier);
    }
  }
  for (int c = 0; c < Count; ++c) sums[first + c] += linregc::sum_lanes(lanes[c]);
}

void add_exact_dots(Columns in, Index count, Index cols, Columns other, DD* sums) {
  Index j = 0;
  for (; j + 2 <= cols; j += 2) add_dots<2>(in, j, count, other, sums);
  if (j < cols) add_dots<1>(in, j, count, other, sums);
}

constexpr PanelKernels kTable{
    pack,  weight_roots,    sum_logs,      subtract_exactly, multiply_exactly,
    norms, combine_exactly, add_exact_dots};

}  // namespace

template <>
const PanelKernels& table_for<PanelKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
