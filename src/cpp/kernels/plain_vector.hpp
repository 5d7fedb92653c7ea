// The operators of GCC's vector extensions on a plain array, for compilers that lack them.
#pragma once

#include <cstdint>
#include <type_traits>

namespace linregc::kernels {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): one copy for each instruction set

template <class T, int Bytes>
struct PlainVector {
  static constexpr int kSize = Bytes / sizeof(T);
  using Bits = PlainVector<std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>, Bytes>;

  T lane[kSize];

  T& operator[](std::int64_t i) { return lane[i]; }
  T operator[](std::int64_t i) const { return lane[i]; }

  template <class Result = PlainVector, class Function>
  static Result each(const Function& function) {
    Result result;
    for (int i = 0; i < kSize; ++i) result[i] = function(i);
    return result;
  }
  static PlainVector all(T x) {
    return each([&](int) { return x; });
  }

  PlainVector operator-() const {
    return each([&](int i) { return -lane[i]; });
  }
  PlainVector operator~() const {
    return each([&](int i) { return ~lane[i]; });
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define LINREGC_OPERATOR(Result, op, lane_value)                          \
  friend Result operator op(PlainVector a, PlainVector b) {               \
    return each<Result>([&](int i) { return lane_value(a[i] op b[i]); }); \
  }                                                                       \
  friend Result operator op(PlainVector a, T b) { return a op all(b); }   \
  friend Result operator op(T a, PlainVector b) { return all(a) op b; }
#define LINREGC_ARITHMETIC(op, assign)    \
  LINREGC_OPERATOR(PlainVector, op, T)    \
  template <class Other>                  \
  PlainVector& operator assign(Other b) { \
    return *this = *this op b;            \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  LINREGC_ARITHMETIC(+, +=)
  LINREGC_ARITHMETIC(-, -=)
  LINREGC_ARITHMETIC(*, *=)
  LINREGC_ARITHMETIC(/, /=)
  LINREGC_ARITHMETIC(&, &=)
  LINREGC_ARITHMETIC(|, |=)
  LINREGC_ARITHMETIC(^, ^=)
  LINREGC_ARITHMETIC(<<, <<=)
  LINREGC_ARITHMETIC(>>, >>=)
  LINREGC_OPERATOR(Bits, <, -int)
  LINREGC_OPERATOR(Bits, <=, -int)
  LINREGC_OPERATOR(Bits, >, -int)
  LINREGC_OPERATOR(Bits, >=, -int)
  LINREGC_OPERATOR(Bits, ==, -int)
  LINREGC_OPERATOR(Bits, !=, -int)

#undef LINREGC_ARITHMETIC
#undef LINREGC_OPERATOR
};

}  // namespace
}  // namespace linregc::kernels
