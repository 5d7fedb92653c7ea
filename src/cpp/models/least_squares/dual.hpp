// Ridge through the products of the rows. The coefficients are a sum of amount[i] * row i, and each
// row's residual is alpha * amount[i] / weight[i].
//
// With an intercept the amounts add up to zero. Rows and targets are then taken relative to the
// heaviest row, whose own amount drops out.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/shifted_solver.hpp"

namespace linregc {

class Dual {
 public:
  // For these rows, of positive weight, among those whose products are given.
  Dual(const SymmetricMatrix& products, std::vector<Index> chosen, const std::vector<DD>& weights,
       bool fit_intercept);

  // The amounts solve (matrix + diagonal) amount = relative(y).
  [[nodiscard]] SymmetricMatrix matrix(double alpha) const;
  [[nodiscard]] std::vector<double> diagonal(double alpha) const;
  [[nodiscard]] std::vector<DD> relative(const std::vector<DD>& values) const;
  [[nodiscard]] Cholesky factor(double alpha, double tolerance, Precision precision,
                                Cholesky::Inverse inverse, Job& job) const;
  // For any alpha. It must not outlive this.
  [[nodiscard]] ShiftedSolver solver(Job& job) const;
  [[nodiscard]] const SymmetricMatrix& relative_products() const { return relative_; }
  // The residuals that these amounts stand for, relative to the heaviest row's.
  [[nodiscard]] std::vector<DD> residuals(const std::vector<DD>& amount, double alpha) const;

  // The products of any row with each of `rows`, all relative to the heaviest.
  [[nodiscard]] std::vector<DD> products_of(Index row) const;
  // The fitted value at the heaviest row, or 0 without an intercept.
  [[nodiscard]] DD level(const std::vector<DD>& y, const std::vector<DD>& amount,
                         double alpha) const;

  std::vector<Index> rows;  // that have an amount of their own

 private:
  [[nodiscard]] double per_amount(Index row, double alpha) const;
  [[nodiscard]] DD heaviest_residual(const std::vector<DD>& amount, double alpha) const;

  const SymmetricMatrix& products_;
  const std::vector<DD>& weights_;
  Index heaviest_ = -1;  // without an intercept
  std::vector<DD> with_heaviest_;
  SymmetricMatrix relative_;
};

}  // namespace linregc
