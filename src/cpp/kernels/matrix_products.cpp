#include "kernels/matrix_products.hpp"

#include "kernels/simd.hpp"

namespace linregc::kernels {
namespace {

// A tile has kWide x kMaxRows sums, which with their operands fill the registers.
constexpr int kWide = 4;
constexpr int kMaxRows = kLanes == 8 ? 6 : 3;

LINREGC_INLINE Index least(Index a, Index b) { return a < b ? a : b; }

// A last register's worth is read ending at the vector's end. This zeroes its first lanes, which
// were read before.
LINREGC_INLINE Vec without_first(Vec v, Index lanes) {
  constexpr double kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return select(load(kPlaces) < splat(static_cast<double>(lanes)), Vec{}, v);
}

// Adds to the lanes of a tile the products of kWide vectors with Rows multipliers.
template <int Rows, class T>
LINREGC_INLINE void add_tile(const T* const (&x)[kWide], const Vectors& vectors,
                             const double* multipliers, Index stride, Vec (&sums)[Rows][kWide]) {
  const Index whole = vectors.length / kLanes * kLanes;
  const auto ahead = static_cast<std::uintptr_t>(vectors.ahead);
  for (Index at = 0; at < whole; at += kLanes) {
    Vec values[kWide];
    LINREGC_UNROLLED
    for (int i = 0; i < kWide; ++i) values[i] = widen(x[i] + at);
    if (ahead != 0) {
      LINREGC_UNROLLED
      for (const T* vector : x) prefetch(bit_cast<std::uintptr_t>(vector + at) + ahead);
    }
    LINREGC_UNROLLED
    for (int c = 0; c < Rows; ++c) {
      const Vec multiplier = load(multipliers + (c * stride) + at);
      LINREGC_UNROLLED
      for (int i = 0; i < kWide; ++i) sums[c][i] = mul_add(values[i], multiplier, sums[c][i]);
    }
  }
  if (whole == vectors.length) return;
  const Index at = vectors.length - kLanes;
  LINREGC_UNROLLED
  for (int c = 0; c < Rows; ++c) {
    const Vec multiplier = without_first(load(multipliers + (c * stride) + at), whole - at);
    LINREGC_UNROLLED
    for (int i = 0; i < kWide; ++i) sums[c][i] = mul_add(widen(x[i] + at), multiplier, sums[c][i]);
  }
}

template <int Rows, class T>
void add_dots_of(const Vectors& vectors, const double* multipliers, Index stride, double* out,
                 Index out_stride) {
  for (Index first = 0; first < vectors.count; first += kWide) {
    const T* x[kWide];
    for (int i = 0; i < kWide; ++i) {
      x[i] = static_cast<const T*>(vectors.data) +
             (least(first + i, vectors.count - 1) * vectors.stride);
    }
    Vec sums[Rows][kWide] = {};
    add_tile(x, vectors, multipliers, stride, sums);
    LINREGC_UNROLLED
    for (int c = 0; c < Rows; ++c) {
      LINREGC_UNROLLED
      for (int i = 0; i < kWide; ++i) {
        if (first + i < vectors.count) out[(c * out_stride) + first + i] += sum_lanes(sums[c][i]);
      }
    }
  }
}

// For the kWide registers' worth of each vector from `first` on.
template <int Rows, class T>
void add_combinations_of(const Vectors& vectors, Index first, const double* multipliers,
                         Index stride, double* out, Index out_stride) {
  const auto ahead = static_cast<std::uintptr_t>(vectors.ahead);
  Index at[kWide];
  for (int j = 0; j < kWide; ++j) at[j] = least(first + (j * kLanes), vectors.length - kLanes);
  Vec sums[Rows][kWide] = {};
  for (Index i = 0; i < vectors.count; ++i) {
    const T* x = static_cast<const T*>(vectors.data) + (i * vectors.stride);
    Vec values[kWide];
    LINREGC_UNROLLED
    for (int j = 0; j < kWide; ++j) values[j] = widen(x + at[j]);
    if (ahead != 0) {
      LINREGC_UNROLLED
      for (const Index place : at) prefetch(bit_cast<std::uintptr_t>(x + place) + ahead);
    }
    LINREGC_UNROLLED
    for (int c = 0; c < Rows; ++c) {
      const Vec multiplier = splat(multipliers[(c * stride) + i]);
      LINREGC_UNROLLED
      for (int j = 0; j < kWide; ++j) sums[c][j] = mul_add(values[j], multiplier, sums[c][j]);
    }
  }
  LINREGC_UNROLLED
  for (int c = 0; c < Rows; ++c) {
    LINREGC_UNROLLED
    for (int j = 0; j < kWide; ++j) {
      const Index repeated = first + (j * kLanes) - at[j];
      double* to = out + (c * out_stride) + at[j];
      if (repeated < kLanes) store(to, load(to) + without_first(sums[c][j], repeated));
    }
  }
}

template <int Value>
struct Number {
  static constexpr int kValue = Value;
};

// Calls visit(Number<rows>, a T), with the count and the type known to the compiler.
template <int Rows = kMaxRows, class Visit>
void with_constants(Index rows, Dtype dtype, const Visit& visit) {
  if constexpr (Rows > 1) {
    if (rows < Rows) {
      with_constants<Rows - 1>(rows, dtype, visit);
      return;
    }
  }
  if (dtype == Dtype::float64) {
    visit(Number<Rows>{}, double{});
  } else {
    visit(Number<Rows>{}, float{});
  }
}

// Cuts the multipliers into tiles of nearly equal size. Only the first prefetches.
template <class Visit>
void for_each_tile(Vectors vectors, Index rows, const Visit& visit) {
  const Index tiles = (rows + kMaxRows - 1) / kMaxRows;
  for (Index tile = 0; tile < tiles; ++tile) {
    const Index first = rows * tile / tiles;
    with_constants((rows * (tile + 1) / tiles) - first, vectors.dtype,
                   [&](auto count, auto number) { visit(vectors, first, count, number); });
    vectors.ahead = 0;
  }
}

void add_dots(const Vectors& vectors, const Multipliers& multipliers, double* out,
              Index out_stride) {
  for_each_tile(vectors, multipliers.count,
                [&](const Vectors& own, Index row, auto count, auto number) {
                  add_dots_of<decltype(count)::kValue, decltype(number)>(
                      own, multipliers.data + (row * multipliers.stride), multipliers.stride,
                      out + (row * out_stride), out_stride);
                });
}

void add_combinations(const Vectors& vectors, const Multipliers& multipliers, double* out,
                      Index out_stride) {
  for (Index first = 0; first < vectors.length; first += kWide * kLanes) {
    for_each_tile(vectors, multipliers.count,
                  [&](const Vectors& own, Index row, auto count, auto number) {
                    add_combinations_of<decltype(count)::kValue, decltype(number)>(
                        own, first, multipliers.data + (row * multipliers.stride),
                        multipliers.stride, out + (row * out_stride), out_stride);
                  });
  }
}

constexpr MatrixProductKernels kTable{add_dots, add_combinations};

}  // namespace

template <>
const MatrixProductKernels& table_for<MatrixProductKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
