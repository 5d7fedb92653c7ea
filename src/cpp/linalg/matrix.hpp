// Small dense containers, and the helpers that let one template serve double and double-double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/products.hpp"
#include "kernels/twofold.hpp"
#include "linregc/common.hpp"
#include "tolerances.hpp"

namespace linregc {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Precision : std::uint8_t { float64, double_double };

// Row-major, and zero to begin with. matrix[i] points at row i.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols) : rows_(rows), cols_(cols), values_(rows * cols) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  T* operator[](Index row) { return values_.data() + (row * cols_); }
  const T* operator[](Index row) const { return values_.data() + (row * cols_); }

  // An entry of a symmetric matrix of which only the lower triangle is filled.
  [[nodiscard]] const T& symmetric(Index i, Index j) const {
    return i >= j ? (*this)[i][j] : (*this)[j][i];
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<T> values_;
};

template <class T>
Index length(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

inline double square(double x) { return x * x; }
inline double real(Index count) { return static_cast<double>(count); }
inline Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
inline Index round_up(Index a, Index multiple) { return divide_up(a, multiple) * multiple; }

inline double nearest(double x) { return x; }
inline double nearest(DD x) { return x.hi; }

inline double dot(const double* a, const double* b, Index size) {
  return kernels::active<kernels::ProductKernels>().dot(a, b, size);
}
inline DD dot(const DD* a, const DD* b, Index size) {
  return kernels::active<kernels::ProductKernels>().exact_dot(a, b, size);
}

template <class T>
T dot(const std::vector<T>& a, const std::vector<T>& b) {
  return dot(a.data(), b.data(), length(a));
}

// x * 2^exponent, like ldexp but without a call in the usual range.
inline double times_two_to(double x, int exponent) {
  if (exponent < -1022 || exponent > 1023) return std::ldexp(x, exponent);
  return x * kernels::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}
inline DD times_two_to(DD x, int exponent) {
  return {times_two_to(x.hi, exponent), times_two_to(x.lo, exponent)};
}

// The exponent of a finite x >= 0, held to where 2^-exponent is a normal number; 0 for x = 0.
inline int safe_exponent(double x) {
  const auto biased = static_cast<int>(kernels::bit_cast<std::uint64_t>(x) >> 52);
  return x == 0 ? 0 : std::clamp(biased - 1023, -1022, 1022);
}

// The Euclidean norm, for values whose squares may overflow or underflow.
inline double safe_norm(const double* values, Index size) {
  double largest = 0;
  for (Index i = 0; i < size; ++i) largest = std::max(largest, std::abs(values[i]));
  const int exponent = safe_exponent(largest);
  double squares = 0;
  for (Index i = 0; i < size; ++i) squares += square(times_two_to(values[i], -exponent));
  return times_two_to(std::sqrt(squares), exponent);
}

}  // namespace linregc
