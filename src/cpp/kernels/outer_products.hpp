// The register tile that sums outer products of rows, in float64 or in float32.
#pragma once

#include "kernels/simd.hpp"
#include "kernels/slab.hpp"

namespace linregc::kernels {

#ifdef LINREGC_PLAIN_VECTORS
using VecF = PlainVector<float, LINREGC_VECTOR_BYTES>;
#else
using VecF = float __attribute__((vector_size(LINREGC_VECTOR_BYTES)));
#endif
constexpr Index kLanesF = 2 * kLanes;

LINREGC_INLINE VecF splat(float x) { return x - VecF{}; }

LINREGC_INLINE VecF mul_add(VecF a, VecF b, VecF c) {
#ifdef LINREGC_VEC_IS_M256
  return _mm256_fmadd_ps(a, b, c);
#elif defined(LINREGC_VEC_IS_M512)
  return _mm512_fmadd_ps(a, b, c);
#else
  if constexpr (!kHasFma) return (a * b) + c;
  for (int i = 0; i < kLanesF; ++i) c[i] = ::fmaf(a[i], b[i], c[i]);
  return c;
#endif
}

// A tile's sums fill most of the vector registers. Without FMA, each product needs one too.
constexpr int kTileHeight = kLanes == 8 ? 8 : 4;
constexpr int kTileWidth = kHasFma ? 3 : 2;

// out[r][vector v] += the sum over `count` rows, `Step` numbers apart, of left[r] * right[v]. Each
// row prefetches one of the addresses ahead.
template <int Height, Index Step, int Width, class T>
LINREGC_INLINE void add_outer_products(const T* left, const T* const (&right)[Width], Index count,
                                       T* out, Index stride, const Addresses& ahead) {
  using V = decltype(splat(T{}));
  V lanes[Height][Width];
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) {
    LINREGC_UNROLLED
    for (int r = 0; r < Height; ++r) lanes[r][v] = V{};
  }
  const auto add_row = [&](Index row) {
    const Index at = row * Step;
    V b[Width];
    LINREGC_UNROLLED
    for (int v = 0; v < Width; ++v) b[v] = load<V>(right[v] + at);
    LINREGC_UNROLLED
    for (int r = 0; r < Height; ++r) {
      const V a = splat(left[at + r]);
      LINREGC_UNROLLED
      for (int v = 0; v < Width; ++v) lanes[r][v] = mul_add(a, b[v], lanes[r][v]);
    }
  };
  Index row = 0;
  for (const Index lines = ahead.count < count ? ahead.count : count; row < lines; ++row) {
    prefetch<1>(ahead.base + ahead.offsets[row]);
    add_row(row);
  }
  for (; row < count; ++row) add_row(row);
  constexpr Index kNumbers = sizeof(V) / sizeof(T);
  LINREGC_UNROLLED
  for (int r = 0; r < Height; ++r) {
    LINREGC_UNROLLED
    for (int v = 0; v < Width; ++v) {
      T* to = out + (r * stride) + (v * kNumbers);
      store(to, load<V>(to) + lanes[r][v]);
    }
  }
}

}  // namespace linregc::kernels
