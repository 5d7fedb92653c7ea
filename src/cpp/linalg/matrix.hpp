// Small dense containers, and the helpers that let one template serve double and double-double.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/products.hpp"
#include "kernels/twofold.hpp"
#include "linregc/common.hpp"
#include "runtime/machine.hpp"
#include "tolerances.hpp"

namespace linregc {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Precision : std::uint8_t { float64, double_double };

// An array of numbers that is zero to begin with, and never changes its size.
template <class T>
class Zeros {
 public:
  Zeros() = default;
  explicit Zeros(Index size)
      : size_(size),
        values_(size == 0 ? nullptr : static_cast<T*>(allocate_zeros(size, sizeof(T)))) {}
  Zeros(const Zeros& other) : Zeros(other.values_ ? other.size_ : 0) {
    std::copy_n(other.data(), size_, data());
  }
  Zeros(Zeros&&) noexcept = default;
  Zeros& operator=(const Zeros& other) {
    if (this != &other) *this = Zeros(other);
    return *this;
  }
  Zeros& operator=(Zeros&&) noexcept = default;
  ~Zeros() = default;

  [[nodiscard]] T* data() { return values_.get(); }
  [[nodiscard]] const T* data() const { return values_.get(); }

 private:
  Index size_ = 0;
  std::unique_ptr<T, FreeZeros> values_;
};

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

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Zeros<T> values_;
};

// The lower triangle of a matrix of products, packed row after row. Columns past the `leading` ones
// are targets, whose products with each other nothing needs. So row i holds width(i) entries and
// then its diagonal one, and the size is linear in the targets.
class SymmetricMatrix {
 public:
  SymmetricMatrix() = default;
  explicit SymmetricMatrix(Index rows) : SymmetricMatrix(rows, rows) {}
  SymmetricMatrix(Index rows, Index leading)
      : rows_(rows), leading_(leading), values_(entries(rows, leading)) {}

  static Index entries(Index rows, Index leading) {
    const Index whole = std::min(rows, leading);
    return (whole * (whole + 1) / 2) + ((rows - whole) * (leading + 1));
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index leading() const { return leading_; }
  [[nodiscard]] Index width(Index row) const { return std::min(row, leading_); }
  DD* operator[](Index row) { return values_.data() + entries(row, leading_); }
  const DD* operator[](Index row) const { return values_.data() + entries(row, leading_); }
  DD& diagonal(Index i) { return (*this)[i][width(i)]; }
  [[nodiscard]] DD diagonal(Index i) const { return (*this)[i][width(i)]; }

  // Any entry but the product of two different targets.
  [[nodiscard]] DD operator()(Index i, Index j) const {
    return (*this)[std::max(i, j)][width(std::min(i, j))];
  }
  DD& operator()(Index i, Index j) { return (*this)[std::max(i, j)][width(std::min(i, j))]; }

  // Adds multiplier * v[j] to each entry (row, j) that the row holds.
  void add_to_row(Index row, DD multiplier, const DD* v) {
    const auto add = kernels::active<kernels::ProductKernels>().add_exact_multiple;
    add(multiplier, v, width(row + 1), (*this)[row]);
    if (row >= leading_) add(multiplier, v + row, 1, &diagonal(row));
  }

  // The product of the first `size` rows and columns with v.
  void multiply(const DD* v, Index size, DD* out) const {
    const auto& products = kernels::active<kernels::ProductKernels>();
    for (Index i = 0; i < size; ++i) {
      out[i] = products.exact_dot((*this)[i], v, i + 1);
      if (v[i].hi != 0) products.add_exact_multiple(v[i], (*this)[i], i, out);
    }
  }

 private:
  Index rows_ = 0;
  Index leading_ = 0;
  Zeros<DD> values_;
};

template <class T>
Index length(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

// Makes room in an empty vector, in huge pages if it is long.
template <class T>
void reserve_large(std::vector<T>& values, Index size) {
  values.reserve(size);
  prefer_huge_pages(values.data(), size * sizeof(T));
}

inline double square(double x) { return x * x; }
inline double real(Index count) { return static_cast<double>(count); }
inline Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
inline Index round_up(Index a, Index multiple) { return divide_up(a, multiple) * multiple; }

inline double nearest(double x) { return x; }
inline double nearest(DD x) { return x.hi; }

inline std::vector<double> high_parts(const std::vector<DD>& values) {
  std::vector<double> parts(values.size());
  for (Index i = 0; i < length(values); ++i) parts[i] = values[i].hi;
  return parts;
}

inline double dot(const double* a, const double* b, Index size) {
  return kernels::active<kernels::ProductKernels>().dot(a, b, size);
}
inline DD dot(const DD* a, const DD* b, Index size) {
  return kernels::active<kernels::ProductKernels>().exact_dot(a, b, size);
}

// out += multiplier * v
inline void add_multiple(double multiplier, const double* v, Index size, double* out) {
  kernels::active<kernels::ProductKernels>().add_multiple(multiplier, v, size, out);
}
inline void add_multiple(DD multiplier, const DD* v, Index size, DD* out) {
  kernels::active<kernels::ProductKernels>().add_exact_multiple(multiplier, v, size, out);
}

template <class T>
T dot(const std::vector<T>& a, const std::vector<T>& b) {
  return dot(a.data(), b.data(), length(a));
}

// The layout of a float64, and the exponents of its normal numbers.
constexpr int kMantissaBits = 52;
constexpr int kExponentBias = 1023;
constexpr int kMinNormalExponent = -1022;
constexpr int kMaxNormalExponent = 1023;

// x * 2^exponent, like ldexp but without a call in the usual range.
inline double times_two_to(double x, int exponent) {
  if (exponent < kMinNormalExponent || exponent > kMaxNormalExponent)
    return std::ldexp(x, exponent);
  const int biased = exponent + kExponentBias;
  return x * kernels::bit_cast<double>(static_cast<std::uint64_t>(biased) << kMantissaBits);
}
inline DD times_two_to(DD x, int exponent) {
  return {times_two_to(x.hi, exponent), times_two_to(x.lo, exponent)};
}

// The exponent of a finite x >= 0, held to where 2^-exponent is a normal number; 0 for x = 0.
inline int safe_exponent(double x) {
  const auto biased = static_cast<int>(kernels::bit_cast<std::uint64_t>(x) >> kMantissaBits);
  return x == 0 ? 0 : std::clamp(biased - kExponentBias, kMinNormalExponent, -kMinNormalExponent);
}

// The largest absolute value. Eight running maxima let the compiler use vectors.
inline double largest_of(const double* values, Index size) {
  std::array<double, 8> lanes{};
  Index i = 0;
  for (; i + 8 <= size; i += 8) {
    for (Index k = 0; k < 8; ++k) lanes[k] = std::max(lanes[k], std::abs(values[i + k]));
  }
  for (; i < size; ++i) lanes[0] = std::max(lanes[0], std::abs(values[i]));
  return *std::max_element(lanes.begin(), lanes.end());
}

// The Euclidean norm, for values whose squares may overflow or underflow.
inline double safe_norm(const double* values, Index size) {
  const double largest = largest_of(values, size);
  const int exponent = safe_exponent(largest);
  double squares = 0;
  for (Index i = 0; i < size; ++i) squares += square(times_two_to(values[i], -exponent));
  return times_two_to(std::sqrt(squares), exponent);
}

}  // namespace linregc
