// Loads from the caller's arrays, four rows to a vector, for the kernels that read them directly.
#pragma once

#include "kernels/simd.hpp"

namespace linregc::kernels {

#ifdef LINREGC_PLAIN_VECTORS
using Quad = PlainVector<double, 32>;
#else
using Quad = double __attribute__((vector_size(32)));
#endif

// Two adjacent columns of the four rows that start at `from` and lie `stride` apart.
template <class T>
LINREGC_INLINE void load_pair(const T* from, std::int64_t stride, Quad& left, Quad& right) {
#ifdef LINREGC_AVX2_INTRINSICS
  const auto two_rows = [&](const T* row) {
    if constexpr (sizeof(T) == 8) {
      return _mm256_insertf128_pd(_mm256_castpd128_pd256(_mm_loadu_pd(row)),
                                  _mm_loadu_pd(row + (2 * stride)), 1);
    } else {
      double near = 0;
      double far = 0;
      std::memcpy(&near, row, sizeof near);
      std::memcpy(&far, row + (2 * stride), sizeof far);
      return _mm256_cvtps_pd(_mm_castpd_ps(_mm_set_pd(far, near)));
    }
  };
  const __m256d even = two_rows(from);
  const __m256d odd = two_rows(from + stride);
  left = _mm256_unpacklo_pd(even, odd);
  right = _mm256_unpackhi_pd(even, odd);
#else
  for (int i = 0; i < 4; ++i) {
    left[i] = from[i * stride];
    right[i] = from[(i * stride) + 1];
  }
#endif
}

// Partial sums of the lanes of a, b, a and b.
#ifdef LINREGC_VEC_IS_M256
LINREGC_INLINE Quad sum_pairs(Vec a, Vec b) {
  return _mm256_unpacklo_pd(a, b) + _mm256_unpackhi_pd(a, b);
}
#elif defined(LINREGC_VEC_IS_M512)
LINREGC_INLINE Quad sum_pairs(Vec a, Vec b) {
  const Vec pairs = _mm512_maskz_unpacklo_pd(0xff, a, b) + _mm512_maskz_unpackhi_pd(0xff, a, b);
  return _mm512_maskz_extractf64x4_pd(0xf, pairs, 0) + _mm512_maskz_extractf64x4_pd(0xf, pairs, 1);
}
#endif

// The sum of each vector's lanes.
LINREGC_INLINE Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
#if defined(LINREGC_VEC_IS_M256) || defined(LINREGC_VEC_IS_M512)
  const Quad ab = sum_pairs(a, b);
  const Quad cd = sum_pairs(c, d);
  return _mm256_blend_pd(ab, cd, 0b1100) + _mm256_permute2f128_pd(ab, cd, 0x21);
#else
  return Quad{sum_lanes(a), sum_lanes(b), sum_lanes(c), sum_lanes(d)};
#endif
}

}  // namespace linregc::kernels
