// Double-double arithmetic, on doubles or on vectors of them: about 32 digits, held as hi + lo.
// Operands must stay within about 1e-290 to 1e290, so callers scale by powers of two first.
#pragma once

#include <cfloat>

#include "kernels/simd.hpp"

#if FLT_EVAL_METHOD > 0 && FLT_EVAL_METHOD < 16
#error \
    "double-double needs each operation rounded to double; on 32-bit x86, add -msse2 -mfpmath=sse"
#endif

namespace linregc {

template <class T>
struct Twofold {
  T hi;
  T lo;
};

using DD = Twofold<double>;

// a + b without error: Knuth's TwoSum.
template <class T>
LINREGC_INLINE Twofold<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// The same for |a| >= |b|: Dekker's FastTwoSum.
template <class T>
LINREGC_INLINE Twofold<T> exact_ordered_sum(T a, T b) {
  const T sum = a + b;
  return {sum, b - (sum - a)};
}

// a * b without error: TwoProduct.
template <class T>
LINREGC_INLINE Twofold<T> exact_product(T a, T b) {
  const T product = a * b;
  if constexpr (kernels::kHasFma) {
    return {product, kernels::mul_add(a, b, -product)};
  } else {
    // Veltkamp's splitting gives halves of 26 bits, which multiply exactly.
    const auto split = [](T x) {
      constexpr double kSplitter = 0x1p27 + 1;
      const T spread = x * kSplitter;
      const T top = spread - (spread - x);
      return Twofold<T>{top, x - top};
    };
    const Twofold<T> x = split(a);
    const Twofold<T> y = split(b);
    return {product, ((((x.hi * y.hi) - product) + (x.hi * y.lo)) + (x.lo * y.hi)) + (x.lo * y.lo)};
  }
}

// A sum's error is 1e-32 of the larger operand, which is all that sums of products need.
template <class T>
LINREGC_INLINE Twofold<T> operator+(Twofold<T> a, Twofold<T> b) {
  const Twofold<T> sum = exact_sum(a.hi, b.hi);
  return exact_ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class T>
LINREGC_INLINE Twofold<T> operator-(Twofold<T> a) {
  return {-a.hi, -a.lo};
}

template <class T>
LINREGC_INLINE Twofold<T> operator-(Twofold<T> a, Twofold<T> b) {
  return a + -b;
}

template <class T>
LINREGC_INLINE Twofold<T> operator*(Twofold<T> a, Twofold<T> b) {
  const Twofold<T> product = exact_product(a.hi, b.hi);
  return exact_ordered_sum(product.hi, product.lo + kernels::mul_add(a.hi, b.lo, a.lo * b.hi));
}

template <class T>
LINREGC_INLINE Twofold<T> operator/(Twofold<T> a, Twofold<T> b) {
  const T first = a.hi / b.hi;
  const Twofold<T> remainder = a - (b * Twofold<T>{first, T{}});
  return exact_ordered_sum(first, remainder.hi / b.hi);
}

template <class T>
LINREGC_INLINE Twofold<T>& operator+=(Twofold<T>& a, Twofold<T> b) {
  return a = a + b;
}

template <class T>
LINREGC_INLINE Twofold<T>& operator-=(Twofold<T>& a, Twofold<T> b) {
  return a = a - b;
}

// For a > 0.
template <class T>
LINREGC_INLINE Twofold<T> square_root(Twofold<T> a) {
  const T first = kernels::square_root(a.hi);
  const Twofold<T> remainder = a - exact_product(first, first);
  return exact_ordered_sum(first, remainder.hi / (first + first));
}

// Exact, for a power of two.
template <class T>
LINREGC_INLINE Twofold<T> scaled(Twofold<T> a, T power_of_two) {
  return {a.hi * power_of_two, a.lo * power_of_two};
}

// An anchor is this many times a bound on the partial sums: three, and a little for the bound's
// rounding.
constexpr double kAnchorFactor = 3.1;

// sum += a * b in four operations, not ten. sum.hi must have been started at an anchor at least
// three times any partial sum: it then stays within a factor of two, which makes each step in it
// an exact difference. Take the anchor off at the end; the error is about 1e-31 of it.
template <class T>
LINREGC_INLINE void add_anchored_product(Twofold<T>& sum, T a, T b) {
  if constexpr (kernels::kHasFma) {
    const T next = kernels::mul_add(a, b, sum.hi);
    sum.lo += kernels::mul_add(a, b, sum.hi - next);
    sum.hi = next;
  } else {
    const Twofold<T> product = exact_product(a, b);
    const Twofold<T> next = exact_ordered_sum(sum.hi, product.hi);
    sum.lo += next.lo + product.lo;
    sum.hi = next.hi;
  }
}

// sum += a * b with no anchor, leaving sum.lo for the caller to fold in by exact_sum.
template <class T>
LINREGC_INLINE void add_product(Twofold<T>& sum, Twofold<T> a, Twofold<T> b) {
  const Twofold<T> product = exact_product(a.hi, b.hi);
  const Twofold<T> next = exact_sum(sum.hi, product.hi);
  sum.lo += kernels::mul_add(a.hi, b.lo, kernels::mul_add(a.lo, b.hi, product.lo)) + next.lo;
  sum.hi = next.hi;
}

LINREGC_INLINE DD sum_lanes(Twofold<kernels::Vec> v) {
  DD sum{v.hi[0], v.lo[0]};
  for (int i = 1; i < kernels::kLanes; ++i) {
    const DD next = exact_sum<double>(sum.hi, v.hi[i]);
    sum = {next.hi, sum.lo + (next.lo + v.lo[i])};
  }
  return exact_sum(sum.hi, sum.lo);
}

}  // namespace linregc
