// Vectors of doubles (Vec) and 32-bit integers (VecI), as wide as the instruction set being
// compiled. Operators work lane by lane, and a comparison gives a mask whose true lanes have all
// bits set.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifndef LINREGC_VECTOR_BYTES
#define LINREGC_VECTOR_BYTES 16
#endif
#if !defined(__GNUC__) && !defined(LINREGC_PLAIN_VECTORS)
#define LINREGC_PLAIN_VECTORS
#endif

#ifdef LINREGC_PLAIN_VECTORS
#include "kernels/plain_vector.hpp"
#elif defined(__AVX2__)
#include <immintrin.h>
#define LINREGC_AVX2_INTRINSICS
// Where Vec is exactly a register. The 512-bit intrinsics are used in their masked forms, since GCC
// 12 warns of an uninitialised variable inside the plain ones.
#if LINREGC_VECTOR_BYTES == 32
#define LINREGC_VEC_IS_M256
#elif LINREGC_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define LINREGC_VEC_IS_M512
#endif
#endif

#ifdef __GNUC__
#define LINREGC_INLINE static inline __attribute__((always_inline))
#else
#define LINREGC_INLINE static __forceinline
#endif

// Before a loop of a few fixed steps, so that the vectors that it indexes can live in registers.
#ifdef __GNUC__
#define LINREGC_UNROLLED _Pragma("GCC unroll 16")
#else
#define LINREGC_UNROLLED
#endif

namespace linregc::kernels {

#ifdef LINREGC_PLAIN_VECTORS
using Vec = PlainVector<double, LINREGC_VECTOR_BYTES>;
using VecI = PlainVector<std::int32_t, LINREGC_VECTOR_BYTES>;
#else
using Vec = double __attribute__((vector_size(LINREGC_VECTOR_BYTES)));
using VecI = std::int32_t __attribute__((vector_size(LINREGC_VECTOR_BYTES)));
#endif
using Mask = decltype(Vec{} < Vec{});

constexpr std::int64_t kLanes = LINREGC_VECTOR_BYTES / 8;
constexpr std::int64_t kLanesI = LINREGC_VECTOR_BYTES / 4;

#if defined(__AVX2__) || defined(__FMA__) || defined(__aarch64__) || defined(_M_ARM64)
constexpr bool kHasFma = true;
#else
constexpr bool kHasFma = false;
#endif

template <class To, class From>
LINREGC_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

// Subtracting zero changes no value, not even -0, and compiles to a broadcast.
LINREGC_INLINE Vec splat(double x) { return x - Vec{}; }

#ifndef LINREGC_PLAIN_VECTORS
// Going through memcpy would do, but makes GCC keep arrays of vectors in memory.
template <class V>
struct __attribute__((packed, may_alias)) Unaligned {
  V value;
};
#endif

template <class V = Vec, class T>
LINREGC_INLINE V load(const T* from) {
  static_assert(sizeof(V{}[0]) == sizeof(T));
#ifdef LINREGC_PLAIN_VECTORS
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
#else
  return reinterpret_cast<const Unaligned<V>*>(from)->value;
#endif
}

template <class T, class V>
LINREGC_INLINE void store(T* to, V v) {
  static_assert(sizeof(v[0]) == sizeof(T));
#ifdef LINREGC_PLAIN_VECTORS
  std::memcpy(to, &v, sizeof v);
#else
  reinterpret_cast<Unaligned<V>*>(to)->value = v;
#endif
}

// kLanes values that lie `stride` apart, widened to double.
template <class T>
LINREGC_INLINE Vec gather(const T* from, std::int64_t stride) {
  Vec v{};
  for (int i = 0; i < kLanes; ++i) v[i] = from[i * stride];
  return v;
}

// kLanes adjacent values, widened to double.
LINREGC_INLINE Vec widen(const double* from) { return load(from); }
LINREGC_INLINE Vec widen(const float* from) {
#ifdef LINREGC_VEC_IS_M256
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#elif defined(LINREGC_VEC_IS_M512)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
#else
  return gather(from, 1);
#endif
}

// a * b + c, rounded once where kHasFma and otherwise twice.
LINREGC_INLINE double mul_add(double a, double b, double c) {
  return kHasFma ? ::fma(a, b, c) : (a * b) + c;
}
template <class V>
LINREGC_INLINE V mul_add(V a, V b, V c) {
  if constexpr (!kHasFma) return (a * b) + c;
  for (int i = 0; i < static_cast<int>(sizeof a / sizeof a[0]); ++i)
    c[i] = mul_add(a[i], b[i], c[i]);
  return c;
}
#ifdef LINREGC_VEC_IS_M256
LINREGC_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }
#elif defined(LINREGC_VEC_IS_M512)
LINREGC_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return _mm512_fmadd_pd(a, b, c); }
#endif

template <class M, class V>
LINREGC_INLINE V select(M mask, V yes, V no) {
#ifdef LINREGC_PLAIN_VECTORS
  return bit_cast<V>((mask & bit_cast<M>(yes)) | (~mask & bit_cast<M>(no)));
#else
  return mask ? yes : no;
#endif
}

LINREGC_INLINE double square_root(double x) { return ::sqrt(x); }
LINREGC_INLINE Vec square_root(Vec v) {
#ifdef LINREGC_VEC_IS_M256
  return _mm256_sqrt_pd(v);
#elif defined(LINREGC_VEC_IS_M512)
  return _mm512_maskz_sqrt_pd(0xff, v);
#else
  for (int i = 0; i < kLanes; ++i) v[i] = ::sqrt(v[i]);
  return v;
#endif
}

// Bit i is set if lane i of the mask is true.
template <class M>
LINREGC_INLINE unsigned lane_bits(M mask) {
#ifdef LINREGC_VEC_IS_M256
  if constexpr (sizeof mask[0] == 8) return _mm256_movemask_pd(bit_cast<__m256d>(mask));
  return _mm256_movemask_ps(bit_cast<__m256>(mask));
#elif defined(LINREGC_VEC_IS_M512)
  if constexpr (sizeof mask[0] == 8) return _mm512_movepi64_mask(bit_cast<__m512i>(mask));
  return _mm512_movepi32_mask(bit_cast<__m512i>(mask));
#else
  unsigned bits = 0;
  for (int i = 0; i < static_cast<int>(sizeof mask / sizeof mask[0]); ++i) {
    bits |= (mask[i] != 0 ? 1U : 0U) << i;
  }
  return bits;
#endif
}

LINREGC_INLINE double sum_lanes(Vec v) {
  double sums[kLanes / 2];
  LINREGC_UNROLLED
  for (int i = 0; i < kLanes / 2; ++i) sums[i] = v[i] + v[i + (kLanes / 2)];
  LINREGC_UNROLLED
  for (int half = kLanes / 4; half > 0; half /= 2) {
    LINREGC_UNROLLED
    for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return sums[0];
}

// Asks for a cache line ahead of its use. The address need not be valid.
template <int CacheLevel = 2>
LINREGC_INLINE void prefetch([[maybe_unused]] std::uintptr_t address) {
#ifdef __GNUC__
  __builtin_prefetch(bit_cast<const void*>(address), 0, 4 - CacheLevel);
#endif
}

}  // namespace linregc::kernels
