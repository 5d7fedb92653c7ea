// Cholesky's factorisation of a matrix of cross products, with pivoting and a test of rank.
#pragma once

#include <vector>

#include "kernels/factor.hpp"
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
  static RankTest of(const SymmetricMatrix& gram, double tolerance, double rounding = 0) {
    RankTest test{tolerance, std::vector<double>(gram.rows()),
                  std::vector<double>(gram.rows(), rounding)};
    for (Index i = 0; i < gram.rows(); ++i)
      test.norm[i] = std::sqrt(std::max(0.0, gram.diagonal(i).hi));
    return test;
  }

  // That bound, for column `col` less the combination `coef` of the columns `others`.
  [[nodiscard]] double limit(Index col, const std::vector<Index>& others, const DD* coef,
                             double with_tolerance) const {
    double squares = square(norm[col]);
    double noise = rounding[col];
    for (Index k = 0; k < length(others); ++k) {
      squares += square(coef[k].hi * norm[others[k]]);
      noise += std::abs(coef[k].hi) * rounding[others[k]];
    }
    return (with_tolerance * std::sqrt(squares)) + noise;
  }
};

// A = L L^T, but for what the dependent columns add to the others. Vectors of `rank()` entries
// follow the order of `basis`.
class Cholesky {
 public:
  // A ridge solution needs no standard errors, and leaving out the inverse halves the work. The
  // rank test then sees only each column's own norm and rounding.
  enum class Inverse : std::uint8_t { wanted, unwanted };

  // Factors as many rows of A as the test has columns, plus `diagonal` unless that is empty.
  Cholesky(const SymmetricMatrix& A, const RankTest& test, Precision precision, Job& job,
           const std::vector<double>& diagonal = {}, Inverse inverse = Inverse::wanted);

  [[nodiscard]] Index rank() const { return length(basis); }

  // L has a row for every column of A.
  [[nodiscard]] DD lower(Index col, Index k) const {
    const Index at = position_[col];
    if (at == k) return DD{1} / entry(k, k);
    return at > k ? entry(k, at) : DD{};
  }
  // With B for the rows of L in the basis: an entry of B^-1, for i <= k, and a row of it, rounded.
  [[nodiscard]] DD inverse(Index k, Index i) const { return entry(k, i); }
  [[nodiscard]] const double* inverse_row(Index k) const { return rows_[k]; }

  // x = B^-1 x, x = B^-T x, and x = (B B^T)^-1 x.
  void forward(DD* x) const;
  void backward(DD* x) const;
  void solve(DD* x) const {
    forward(x);
    backward(x);
  }

  // Relative to its column's norm, and at most 1.
  [[nodiscard]] double smallest_pivot(const std::vector<double>& norm) const {
    double smallest = 1;
    for (Index k = 0; k < rank(); ++k)
      smallest = std::min(smallest, lower(basis[k], k).hi / norm[basis[k]]);
    return smallest;
  }

  // Estimates of the extreme singular values of the basis columns, scaled to unit norm. They need
  // the inverse.
  struct Spectrum {
    double largest = 1;
    double smallest = 1;
  };
  [[nodiscard]] Spectrum spectrum(const std::vector<double>& norm, Job& job) const;

  std::vector<Index> basis;      // the independent columns, in the order they were taken
  std::vector<Index> dependent;  // the others

 private:
  class Elimination;

  [[nodiscard]] DD entry(Index k, Index j) const {
    return {rows_[k][j], low_ == 0 ? 0 : rows_[low_ + k][j]};
  }
  [[nodiscard]] kernels::FactorRows rows_from(Index k) const {
    return {rows_[k], low_ == 0 ? nullptr : rows_[low_ + k], rows_.cols()};
  }

  // Row k holds row k of B^-1 up to the diagonal, and then the rest of column k of L.
  Matrix<double> rows_;
  Index low_ = 0;                // the row at which the low parts start, if there are any
  std::vector<Index> position_;  // of each column of A in those rows
  // The steps that gave the longest column of L and the longest row of its inverse, once scaled.
  Index longest_column_ = 0;
  Index longest_inverse_row_ = 0;
};

}  // namespace linregc
