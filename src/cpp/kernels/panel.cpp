#include "kernels/panel.hpp"

#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

template <bool Weighted, class V>
LINREGC_INLINE V placed(V x, double scale, double shift, const double* factor) {
  // x * scale is exact, so this rounds once with or without a fused multiply-add.
  const V shifted = mul_add(x, scale - V{}, -shift - V{});
  if constexpr (!Weighted) return shifted;
  const V by = load<V>(factor);
  return select(by == V{}, V{}, shifted * by);
}

template <bool Weighted, class T>
void pack_from(const T* from, Index row_stride, Index col_stride, Index count, Index cols,
               const double* scale, const double* shift, const double* factors, double* out) {
  const auto factor = [&](Index i) { return Weighted ? factors + i : nullptr; };
  const Index whole = count - (count % kRowGroup);
  // Adjacent columns are transposed two at a time, which reads the rows in order.
  const Index paired = col_stride == 1 && row_stride != 1 ? cols - (cols % 2) : 0;
  constexpr Index kStretch = 32;
  for (Index first = 0; first < whole && paired > 0; first += kStretch) {
    const Index last = first + kStretch < whole ? first + kStretch : whole;
    for (Index j = 0; j < paired; j += 2) {
      const double scales[2] = {scale[j], scale[j + 1]};
      const double shifts[2] = {shift[j], shift[j + 1]};
      double* to = out + (j * kColumnStride);
      for (Index i = first; i < last; i += kRowGroup) {
        LINREGC_UNROLLED
        for (Index half = 0; half < kRowGroup; half += 4) {
          const Index at = i + half;
          Quad left;
          Quad right;
          load_pair(from + (at * row_stride) + j, row_stride, left, right);
          store(to + at, placed<Weighted>(left, scales[0], shifts[0], factor(at)));
          store(to + kColumnStride + at, placed<Weighted>(right, scales[1], shifts[1], factor(at)));
        }
      }
    }
  }
  for (Index j = paired; j < cols; ++j) {
    const T* column = from + (j * col_stride);
    double* to = out + (j * kColumnStride);
    const double by = scale[j];
    const double less = shift[j];
    const auto copy = [&](const auto& read) {
      for (Index i = 0; i < whole; i += kRowGroup) {
        LINREGC_UNROLLED
        for (Index v = 0; v < kRowGroup; v += kLanes)
          store(to + i + v, placed<Weighted>(read(i + v), by, less, factor(i + v)));
      }
    };
    if (row_stride == 1) {
      copy([&](Index i) { return widen(column + i); });
    } else {
      copy([&](Index i) { return gather(column + (i * row_stride), row_stride); });
    }
  }
  for (Index j = 0; j < cols && whole < count; ++j) {
    for (Index i = whole; i < whole + kRowGroup; ++i) {
      const double by = Weighted ? factors[i] : 1.0;
      const bool used = i < count && by != 0;
      out[(j * kColumnStride) + i] =
          used ? ((from[(i * row_stride) + (j * col_stride)] * scale[j]) - shift[j]) * by : 0.0;
    }
  }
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

Index weight_roots(double* weights, Index count, double scale, double* rest) {
  const Mask exponent_bits = bit_cast<Mask>(splat(HUGE_VAL));
  Vec used{};
  for (Index i = 0; i < count; i += kLanes) {
    const Vec given = load(weights + i);
    used += select(given == Vec{}, Vec{}, splat(1.0));
    const Vec weight = given * scale;
    Vec root = square_root(weight);  // NaN for a negative weight, which then shows in the sums
    if (rest != nullptr) {
      root = bit_cast<Vec>(bit_cast<Mask>(root) & exponent_bits);
      store(rest + i, select(root == Vec{}, Vec{}, weight / (root * root)));
    }
    store(weights + i, root);
  }
  return static_cast<Index>(sum_lanes(used));
}

bool subtract_exactly(Columns column, Index count, double shift, const double* factor) {
  Mask inexact{};
  for (Index i = 0; i < count; i += kLanes) {
    const Twofold<Vec> difference = exact_sum(load(column.hi + i), load(factor + i) * -shift);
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
      const Vec by = load(factor + i);
      const Twofold<Vec> product = exact_product(value.hi, by);
      store(out.hi + at, product.hi);
      store(out.lo + at, mul_add(value.lo, by, product.lo));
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
    const Twofold<Vec> by{splat(coef[j].hi), splat(coef[j].lo)};
    LINREGC_UNROLLED
    for (int v = 0; v < Vectors; ++v) {
      const Index at = (j * kColumnStride) + row + (v * kLanes);
      const Vec x = load(in.hi + at);
      add_anchored_product(sums[v], x, by.hi);
      if constexpr (CoefLow) sums[v].lo = mul_add(x, by.lo, sums[v].lo);
      if constexpr (ColumnLow) sums[v].lo = mul_add(load(in.lo + at), by.hi, sums[v].lo);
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
    anchor += 3.1 * ::fabs(coef[j].hi) * norms[j];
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
    const Twofold<Vec> by = load_twofold(other, i);
    for (int c = 0; c < Count; ++c) {
      add_product(lanes[c], load_twofold(in, ((first + c) * kColumnStride) + i), by);
    }
  }
  for (int c = 0; c < Count; ++c) sums[first + c] += linregc::sum_lanes(lanes[c]);
}

void add_exact_dots(Columns in, Index count, Index cols, Columns other, DD* sums) {
  Index j = 0;
  for (; j + 2 <= cols; j += 2) add_dots<2>(in, j, count, other, sums);
  if (j < cols) add_dots<1>(in, j, count, other, sums);
}

constexpr PanelKernels kTable{pack,  weight_roots,    subtract_exactly, multiply_exactly,
                              norms, combine_exactly, add_exact_dots};

}  // namespace

template <>
const PanelKernels& table_for<PanelKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
