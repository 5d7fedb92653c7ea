#include "kernels/predict.hpp"

#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

// Rows that lie side by side: four columns at a time, so that memory is read in long runs.
template <class ColumnAt>
Index add_by_columns(const ColumnAt& column_at, Index count, Index cols, const double* coef,
                     double* out) {
  const Index whole = count - (count % kLanes);
  Index j = 0;
  for (; j + 4 <= cols; j += 4) {
    const double multipliers[4] = {coef[j], coef[j + 1], coef[j + 2], coef[j + 3]};
    const decltype(column_at(0)) x[4] = {column_at(j), column_at(j + 1), column_at(j + 2),
                                         column_at(j + 3)};
    for (Index i = 0; i < whole; i += kLanes) {
      Vec sum = load(out + i);
      for (int c = 0; c < 4; ++c) sum += widen(x[c] + i) * multipliers[c];
      store(out + i, sum);
    }
  }
  for (; j < cols; ++j) {
    const double multiplier = coef[j];
    const auto* x = column_at(j);
    for (Index i = 0; i < whole; i += kLanes) {
      store(out + i, load(out + i) + (widen(x + i) * multiplier));
    }
  }
  return whole;
}

// Columns that lie side by side: eight rows at a time, one in each lane.
template <class T>
Index add_by_rows(const T* x, Index stride, Index count, Index cols, const double* coef,
                  double* out) {
  const Index whole = count - (count % 8);
  const Index group_bytes = 8 * stride * static_cast<Index>(sizeof(T));
  constexpr Index kPrefetchBytes = 2048;  // far enough ahead to hide the latency of memory
  const Index prefetch_distance =
      group_bytes * (1 + (kPrefetchBytes / (8 * cols * static_cast<Index>(sizeof(T)))));
  for (Index i = 0; i < whole; i += 8) {
    const T* rows = x + (i * stride);
    const std::uintptr_t ahead = bit_cast<std::uintptr_t>(rows) + prefetch_distance;
    Quad sums[2] = {load<Quad>(out + i), load<Quad>(out + i + 4)};
    Index j = 0;
    for (; j + 2 <= cols; j += 2) {
      for (Index half = 0; half < 2; ++half) {
        prefetch(ahead + ((j + half) * 8 * sizeof(T)));
        Quad left;
        Quad right;
        load_pair(rows + (4 * half * stride) + j, stride, left, right);
        sums[half] = (sums[half] + (left * coef[j])) + (right * coef[j + 1]);
      }
    }
    for (Index half = 0; half < 2; ++half) {
      if (j < cols) {
        const T* last = rows + (4 * half * stride) + j;
        sums[half] += Quad{last[0], last[stride], last[2 * stride], last[3 * stride]} * coef[j];
      }
      store(out + i + (4 * half), sums[half]);
    }
  }
  return whole;
}

template <class T>
void products(const T* x, const MatrixView& X, Index count, const double* coef, double* out) {
  Index i = 0;
  if (X.row_stride == 1) {
    i = add_by_columns([&](Index j) { return x + (j * X.col_stride); }, count, X.cols, coef, out);
  } else if (X.col_stride == 1) {
    i = add_by_rows(x, X.row_stride, count, X.cols, coef, out);
  }
  for (; i + kLanes <= count; i += kLanes) {
    Vec sum = load(out + i);
    for (Index j = 0; j < X.cols; ++j) {
      sum += gather(x + (i * X.row_stride) + (j * X.col_stride), X.row_stride) * coef[j];
    }
    store(out + i, sum);
  }
  for (; i < count; ++i) {
    for (Index j = 0; j < X.cols; ++j)
      out[i] += x[(i * X.row_stride) + (j * X.col_stride)] * coef[j];
  }
}

void add_products(const MatrixView& X, Index row, Index count, const double* coef, double* out) {
  if (X.dtype == Dtype::float64) {
    products(static_cast<const double*>(X.data) + (row * X.row_stride), X, count, coef, out);
  } else {
    products(static_cast<const float*>(X.data) + (row * X.row_stride), X, count, coef, out);
  }
}

void add_columns(const double* const* columns, Index cols, Index count, const double* coef,
                 double* out) {
  const auto column_at = [&](Index j) { return columns[j]; };
  for (Index i = add_by_columns(column_at, count, cols, coef, out); i < count; ++i) {
    for (Index j = 0; j < cols; ++j) out[i] += columns[j][i] * coef[j];
  }
}

bool add_intercept(double intercept, Index count, double* out) {
  // Zero times anything that is not finite is NaN.
  Mask nonfinite{};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec score = load(out + i) + intercept;
    store(out + i, score);
    nonfinite |= score * 0.0 != Vec{};
  }
  bool finite = lane_bits(nonfinite) == 0;
  for (; i < count; ++i) {
    out[i] += intercept;
    finite = finite && out[i] * 0.0 == 0;
  }
  return finite;
}

template <int Width, class T>
void add_adjacent_columns(const T* x, Index stride, Index count, const double* shift,
                          const double* multipliers, double* out) {
  Vec sums[Width];
  Vec shifts[Width];
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) {
    sums[v] = Vec{};
    shifts[v] = load(shift + (v * kLanes));
  }
  for (Index i = 0; i < count; ++i) {
    LINREGC_UNROLLED
    for (int v = 0; v < Width; ++v)
      sums[v] = mul_add(widen(x + (i * stride) + (v * kLanes)) - shifts[v], splat(multipliers[i]),
                        sums[v]);
  }
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) store(out + (v * kLanes), load(out + (v * kLanes)) + sums[v]);
}

template <int Width, class T>
void add_long_columns(const T* x, const MatrixView& X, Index count, const double* shift,
                      const double* multipliers, double* out) {
  Vec sums[Width];
  LINREGC_UNROLLED
  for (Vec& sum : sums) sum = Vec{};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    LINREGC_UNROLLED
    for (int j = 0; j < Width; ++j) {
      const T* first = x + (j * X.col_stride) + (i * X.row_stride);
      const Vec values = X.row_stride == 1 ? widen(first) : gather(first, X.row_stride);
      sums[j] = mul_add(values - shift[j], load(multipliers + i), sums[j]);
    }
  }
  LINREGC_UNROLLED
  for (int j = 0; j < Width; ++j) out[j] += sum_lanes(sums[j]);
  for (; i < count; ++i) {
    for (int j = 0; j < Width; ++j)
      out[j] += (x[(j * X.col_stride) + (i * X.row_stride)] - shift[j]) * multipliers[i];
  }
}

template <class T>
void transposed_products(const T* x, const MatrixView& X, Index count, const double* shift,
                         const double* multipliers, double* out) {
  Index j = 0;
  if (X.col_stride == 1 && X.cols >= kLanes) {
    for (; j + (4 * kLanes) <= X.cols; j += 4 * kLanes)
      add_adjacent_columns<4>(x + j, X.row_stride, count, shift + j, multipliers, out + j);
    for (; j + (2 * kLanes) <= X.cols; j += 2 * kLanes)
      add_adjacent_columns<2>(x + j, X.row_stride, count, shift + j, multipliers, out + j);
    for (; j < X.cols; j += kLanes) {  // the last vector overlaps the one before
      const Index first = j + kLanes <= X.cols ? j : X.cols - kLanes;
      double sums[kLanes] = {};
      add_adjacent_columns<1>(x + first, X.row_stride, count, shift + first, multipliers, sums);
      for (Index k = j; k < first + kLanes; ++k) out[k] += sums[k - first];
    }
  }
  for (; j + 8 <= X.cols; j += 8)
    add_long_columns<8>(x + (j * X.col_stride), X, count, shift + j, multipliers, out + j);
  for (; j < X.cols; ++j)
    add_long_columns<1>(x + (j * X.col_stride), X, count, shift + j, multipliers, out + j);
}

void add_transposed(const MatrixView& X, Index row, Index count, const double* shift,
                    const double* multipliers, double* out) {
  if (X.dtype == Dtype::float64) {
    transposed_products(static_cast<const double*>(X.data) + (row * X.row_stride), X, count, shift,
                        multipliers, out);
  } else {
    transposed_products(static_cast<const float*>(X.data) + (row * X.row_stride), X, count, shift,
                        multipliers, out);
  }
}

constexpr int kHeight = kLanes == 8 ? 8 : 4;
constexpr int kWidth = kLanes == 8 ? 3 : 2;

template <int Width>
void tile(const Product& p, Index i, Index j, double* out, Index out_row_step) {
  Vec sums[kHeight][Width];
  LINREGC_UNROLLED
  for (auto& row : sums) {
    LINREGC_UNROLLED
    for (Vec& sum : row) sum = Vec{};
  }
  const double* a = p.a + (i * p.a_row_step);
  const double* b = p.b + j;
  for (Index k = 0; k < p.depth; ++k, a += p.a_col_step, b += p.b_row_step) {
    LINREGC_UNROLLED
    for (int r = 0; r < kHeight; ++r) {
      const Vec multiplier = splat(a[r * p.a_row_step]);
      LINREGC_UNROLLED
      for (int v = 0; v < Width; ++v) sums[r][v] += multiplier * load(b + (v * kLanes));
    }
  }
  const bool is_whole = i + kHeight <= p.rows && j + (Width * kLanes) <= p.cols;
  double edge[kHeight][Width * kLanes];
  LINREGC_UNROLLED
  for (int r = 0; r < kHeight; ++r) {
    double* to = is_whole ? out + ((i + r) * out_row_step) + j : edge[r];
    LINREGC_UNROLLED
    for (int v = 0; v < Width; ++v) store(to + (v * kLanes), sums[r][v]);
  }
  if (is_whole) return;
  const Index cols = p.cols - j < Width * kLanes ? p.cols - j : Width * kLanes;
  for (Index r = 0; r < kHeight && i + r < p.rows; ++r)
    std::memcpy(out + ((i + r) * out_row_step) + j, edge[r], cols * sizeof(double));
}

void multiply(const Product& p, double* out, Index out_row_step) {
  constexpr Index kDoublesInL2 = 60'000;
  const Index run = (1 + (kDoublesInL2 / ((p.depth + 1) * kProductColumns))) * kProductColumns;
  for (Index first = 0; first < p.cols; first += run) {
    for (Index i = 0; i < p.rows; i += kHeight) {
      for (Index j = first; j < p.cols && j < first + run; j += kWidth * kLanes) {
        const Index left = p.cols - j;
        auto* chosen = left <= 2 * kLanes ? tile<2> : tile<kWidth>;
        if (left <= kLanes) chosen = tile<1>;
        chosen(p, i, j, out, out_row_step);
      }
    }
  }
}

constexpr PredictKernels kTable{add_products, add_columns, add_intercept, add_transposed, multiply};

}  // namespace

template <>
const PredictKernels& table_for<PredictKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
