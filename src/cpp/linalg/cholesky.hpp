// Cholesky's factorisation of a matrix of cross products, with pivoting and a test of rank.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Columns are dependent if some combination v of them has a norm of at most
//   tolerance * |norm * v| + sum of |v[j]| * rounding[j].
struct RankTest {
  double tolerance = kRankTolerance;
  std::vector<double> norm;
  std::vector<double> rounding;  // the norm of each column's own rounding error
  std::vector<Index> kept;       // columns to take in the end even so, in this order

  // For the columns of a Gram matrix, each with this much rounding.
  static RankTest of(const Matrix<DD>& gram, double tolerance, double rounding = 0) {
    RankTest test{tolerance, std::vector<double>(gram.rows()),
                  std::vector<double>(gram.rows(), rounding)};
    for (Index i = 0; i < gram.rows(); ++i) test.norm[i] = std::sqrt(std::max(0.0, gram[i][i].hi));
    return test;
  }

  // That bound, for column `col` less the combination `coef` of the columns `others`.
  template <class T>
  [[nodiscard]] double limit(Index col, const std::vector<Index>& others, const T* coef,
                             double with_tolerance) const {
    double squares = square(norm[col]);
    double noise = rounding[col];
    for (Index k = 0; k < length(others); ++k) {
      squares += square(nearest(coef[k]) * norm[others[k]]);
      noise += std::abs(nearest(coef[k])) * rounding[others[k]];
    }
    return (with_tolerance * std::sqrt(squares)) + noise;
  }
};

// A = L L^T, but for what the dependent columns add to the others. Vectors of `rank()` entries
// follow the order of `basis`.
struct Cholesky {
  // Reads the lower triangle of A, and works in the given precision.
  Cholesky(const Matrix<DD>& A, const RankTest& test, Precision precision, Job& job);

  [[nodiscard]] Index rank() const { return length(basis); }

  // With B for the rows of L in the basis: x = B^-1 x, x = B^-T x, and x = (B B^T)^-1 x.
  void forward(DD* x) const;
  void backward(DD* x) const;
  void solve(DD* x) const {
    forward(x);
    backward(x);
  }

  // Estimates of the extreme singular values of the basis columns, scaled to unit norm.
  struct Spectrum {
    double largest = 1;
    double smallest = 1;
  };
  [[nodiscard]] Spectrum spectrum(const std::vector<double>& norm, Job& job) const;

  std::vector<Index> basis;      // the independent columns, in the order they were taken
  std::vector<Index> dependent;  // the others
  Matrix<DD> lower;              // L: a row for every column of A
  Matrix<DD> inverse;            // B^-T, upper triangular
};

}  // namespace linregc
