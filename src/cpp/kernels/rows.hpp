// Loads from the caller's arrays, four rows to a vector, for the kernels that read them directly.
#pragma once

#include "kernels/simd.hpp"

namespace linregc::kernels {

#ifdef LINREGC_PLAIN_VECTORS
using Quad = PlainVector<double, 32>;
#else
using Quad = double __attribute__((vector_size(32)));
#endif

// Two adjacent columns of the four rows that start at row(0) to row(3).
template <class Row>
LINREGC_INLINE void load_pair(const Row& row, Quad& left, Quad& right) {
#ifdef LINREGC_AVX2_INTRINSICS
  const auto two_rows = [&](int i) {
    if constexpr (sizeof *row(0) == 8) {
      return _mm256_insertf128_pd(_mm256_castpd128_pd256(_mm_loadu_pd(row(i))),
                                  _mm_loadu_pd(row(i + 2)), 1);
    } else {
      double near = 0;
      double far = 0;
      std::memcpy(&near, row(i), sizeof near);
      std::memcpy(&far, row(i + 2), sizeof far);
      return _mm256_cvtps_pd(_mm_castpd_ps(_mm_set_pd(far, near)));
    }
  };
  const __m256d even = two_rows(0);
  const __m256d odd = two_rows(1);
  left = _mm256_unpacklo_pd(even, odd);
  right = _mm256_unpackhi_pd(even, odd);
#else
  for (int i = 0; i < 4; ++i) {
    left[i] = row(i)[0];
    right[i] = row(i)[1];
  }
#endif
}

// The same for rows that start at `from` and lie `stride` apart.
template <class T>
LINREGC_INLINE void load_pair(const T* from, std::int64_t stride, Quad& left, Quad& right) {
  load_pair([=](int i) { return from + (i * stride); }, left, right);
}

#ifdef LINREGC_VEC_IS_M512
// Eight adjacent columns of the eight rows that start at row(0) to row(7).
template <class Row>
LINREGC_INLINE void load_square(const Row& row, Vec (&columns)[8]) {
  const __m512i even = _mm512_set_epi64(13, 12, 5, 4, 9, 8, 1, 0);
  const __m512i odd = _mm512_set_epi64(15, 14, 7, 6, 11, 10, 3, 2);
  LINREGC_UNROLLED
  for (int j = 0; j < 8; j += 4) {
    Vec both[4];  // of rows i and i + 4
    LINREGC_UNROLLED
    for (int i = 0; i < 4; ++i) {
      if constexpr (sizeof *row(0) == 8) {
        both[i] = _mm512_mask_broadcast_f64x4(
            _mm512_maskz_broadcast_f64x4(0xff, _mm256_loadu_pd(row(i) + j)), 0xf0,
            _mm256_loadu_pd(row(i + 4) + j));
      } else {
        both[i] = _mm512_maskz_cvtps_pd(0xff, _mm256_loadu2_m128(row(i + 4) + j, row(i) + j));
      }
    }
    const Vec low[2] = {_mm512_maskz_unpacklo_pd(0xff, both[0], both[1]),
                        _mm512_maskz_unpacklo_pd(0xff, both[2], both[3])};
    const Vec high[2] = {_mm512_maskz_unpackhi_pd(0xff, both[0], both[1]),
                         _mm512_maskz_unpackhi_pd(0xff, both[2], both[3])};
    columns[j] = _mm512_permutex2var_pd(low[0], even, low[1]);
    columns[j + 1] = _mm512_permutex2var_pd(high[0], even, high[1]);
    columns[j + 2] = _mm512_permutex2var_pd(low[0], odd, low[1]);
    columns[j + 3] = _mm512_permutex2var_pd(high[0], odd, high[1]);
  }
}
#endif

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
