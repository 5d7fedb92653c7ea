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

// out[i] += sum_lanes(sums[i]). Short vectors would otherwise spend most of their time here.
LINREGC_INLINE void add_lanes(const Vec (&sums)[kWide], double* out) {
#ifdef LINREGC_VEC_IS_M512
  // Each step adds the halves of what is left of the sums, and puts two registers into one.
  const auto halved = [](Vec a, Vec b, __m512i low, __m512i high) -> Vec {
    return _mm512_permutex2var_pd(a, low, b) + _mm512_permutex2var_pd(a, high, b);
  };
  const __m512i low_fours = _mm512_setr_epi64(0, 1, 2, 3, 8, 9, 10, 11);
  const __m512i high_fours = _mm512_setr_epi64(4, 5, 6, 7, 12, 13, 14, 15);
  const Vec pairs = halved(halved(sums[0], sums[1], low_fours, high_fours),
                           halved(sums[2], sums[3], low_fours, high_fours),
                           _mm512_setr_epi64(0, 4, 8, 12, 1, 5, 9, 13),
                           _mm512_setr_epi64(2, 6, 10, 14, 3, 7, 11, 15));
  const __m256d totals =
      _mm512_maskz_extractf64x4_pd(0xf, pairs, 0) + _mm512_maskz_extractf64x4_pd(0xf, pairs, 1);
  _mm256_storeu_pd(out, _mm256_loadu_pd(out) + totals);
#else
  LINREGC_UNROLLED
  for (int i = 0; i < kWide; ++i) out[i] += sum_lanes(sums[i]);
#endif
}

template <int Rows, class T>
void add_dots_of(const Vectors& vectors, const double* multipliers, Index stride, double* out,
                 Index out_stride) {
  for (Index first = 0; first < vectors.count; first += kWide) {
    const T* x[kWide];
    LINREGC_UNROLLED
    for (int i = 0; i < kWide; ++i) {
      x[i] = static_cast<const T*>(vectors.data) +
             (least(first + i, vectors.count - 1) * vectors.stride);
    }
    Vec sums[Rows][kWide] = {};
    add_tile(x, vectors, multipliers, stride, sums);
    LINREGC_UNROLLED
    for (int c = 0; c < Rows; ++c) {
      double* to = out + (c * out_stride) + first;
      if (first + kWide <= vectors.count) {
        add_lanes(sums[c], to);
        continue;
      }
      LINREGC_UNROLLED
      for (int i = 0; i < kWide; ++i) {
        if (first + i < vectors.count) to[i] += sum_lanes(sums[c][i]);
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

template <class T>
void write_in_units_from(const Vectors vectors, const double* scale, const double* shift,
                         bool squared, double* out) {
  for (Index i = 0; i < vectors.count; ++i, out += vectors.length) {
    const T* x = static_cast<const T*>(vectors.data) + (i * vectors.stride);
    for (Index first = 0; first < vectors.length; first += kLanes) {
      const Index at = least(first, vectors.length - kLanes);
      const Vec value = (widen(x + at) * load(scale + at)) - load(shift + at);
      store(out + at, squared ? value * value : value);
      if (vectors.ahead != 0)
        prefetch(bit_cast<std::uintptr_t>(x + at) + static_cast<std::uintptr_t>(vectors.ahead));
    }
  }
}

void write_in_units(const Vectors& vectors, const double* scale, const double* shift, bool squared,
                    double* out) {
  const auto from =
      vectors.dtype == Dtype::float64 ? write_in_units_from<double> : write_in_units_from<float>;
  from(vectors, scale, shift, squared, out);
}

constexpr MatrixProductKernels kTable{add_dots, add_combinations, write_in_units};

}  // namespace

template <>
const MatrixProductKernels& table_for<MatrixProductKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
