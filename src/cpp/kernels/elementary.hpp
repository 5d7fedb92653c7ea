// Functions of vectors that the families' kernels share. Every CPU rounds them alike.
#pragma once

#include "kernels/simd.hpp"

namespace linregc::kernels {

constexpr double kLogTwoHigh = 0x1.62e42feep-1;  // of few enough bits that its multiples are exact
constexpr double kLogTwoLow = 0x1.a39ef35793c76p-33;

// For x <= 709. It is 0 where the result would be subnormal.
LINREGC_INLINE Vec exponential(Vec x) {
  constexpr double kRounder = 0x1.8p52 + 1023;  // which leaves a biased exponent in the lowest bits
  const Mask is_tiny = x < splat(-708);
  x = select(is_tiny, Vec{}, x);
  const Vec rounded = (x * 1.4426950408889634) + kRounder;
  const Vec twos = rounded - kRounder;
  const Vec r = (x - (twos * kLogTwoHigh)) - (twos * kLogTwoLow);
  constexpr double kTaylor[] = {1.0,
                                1.0,
                                1.0 / 2,
                                1.0 / 6,
                                1.0 / 24,
                                1.0 / 120,
                                1.0 / 720,
                                1.0 / 5040,
                                1.0 / 40320,
                                1.0 / 362880,
                                1.0 / 3628800,
                                1.0 / 39916800,
                                1.0 / 479001600,
                                1.0 / 6227020800};
  const Vec square = r * r;
  Vec tail = (r * kTaylor[13]) + kTaylor[12];
  LINREGC_UNROLLED
  for (int k = 10; k >= 2; k -= 2) tail = (tail * square) + ((r * kTaylor[k + 1]) + kTaylor[k]);
  Mask bits = bit_cast<Mask>(rounded);
  for (int i = 0; i < kLanes; ++i) bits[i] = (bits[i] & 0x7ff) << 52;
  return select(is_tiny, Vec{}, (((tail * square) + r) + 1.0) * bit_cast<Vec>(bits));
}

// The power of two that is within a factor of the root of 2 from x.
LINREGC_INLINE Vec nearest_power(Vec x) {
  return bit_cast<Vec>(bit_cast<Mask>(x * 1.4142135623730951) & bit_cast<Mask>(splat(HUGE_VAL)));
}

LINREGC_INLINE Vec exponent_of(Vec power) {
  Mask biased = bit_cast<Mask>(power);
  for (int i = 0; i < kLanes; ++i) biased[i] = biased[i] >> 52;
  return bit_cast<Vec>(biased | bit_cast<Mask>(splat(0x1p52))) - (0x1p52 + 1023);
}

// The logarithm of 2^twos (1 + z) / (1 - z), from the series of 2 atanh(z).
LINREGC_INLINE Vec log_by_series(Vec twos, Vec z) {
  const Vec square = z * z;
  Vec sum = splat(2.0 / 21);
  LINREGC_UNROLLED
  for (int k = 19; k >= 1; k -= 2) sum = (sum * square) + (2.0 / k);
  return (twos * kLogTwoHigh) + ((sum * z) + (twos * kLogTwoLow));
}

// For t >= 0.
LINREGC_INLINE Vec log_of_one_plus(Vec t) {
  const Vec power = nearest_power(t + 1.0);
  return log_by_series(exponent_of(power), (t - (power - 1.0)) / (t + (power + 1.0)));
}

// For any finite x > 0. It is first moved away from the ends of float64's range.
LINREGC_INLINE Vec logarithm(Vec x) {
  const Vec factor = select(x < splat(1.0), splat(0x1p60), splat(0x1p-60));
  const Vec moved = x * factor;
  const Vec power = nearest_power(moved);
  return log_by_series(exponent_of(power) - exponent_of(factor), (moved - power) / (moved + power));
}

LINREGC_INLINE Vec larger_of(Vec a, Vec b) { return select(b > a, b, a); }

LINREGC_INLINE double largest_lane(Vec v) {
  double largest = v[0];
  for (int i = 1; i < kLanes; ++i) largest = v[i] > largest ? v[i] : largest;
  return largest;
}

}  // namespace linregc::kernels
