// Solves (A + alpha P) x = b for many alphas, where A is known in double-double. One float64
// reduction to tridiagonal form serves them all, and each solution is then refined.
#pragma once

#include <optional>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// The form is made on one thread, which reads the whole matrix for each of its columns. A larger
// one does not stay in the cache.
constexpr Index kMaxShiftedSize = 1500;

class ShiftedSolver {
 public:
  // P is a positive `diagonal`, plus a `constant` in every entry. A must outlive this.
  ShiftedSolver(const SymmetricMatrix& A, std::vector<double> diagonal, double constant, Job& job);

  // Empty if the system is too close to singular beside the largest entries of A over P.
  [[nodiscard]] std::optional<std::vector<DD>> solve(double alpha,
                                                     const std::vector<DD>& right_side) const;

 private:
  void reduce(Job& job);
  void reflect(bool upwards, std::vector<double>& x) const;
  // Of the tridiagonal form plus shift * I. Empty unless all are positive.
  [[nodiscard]] std::optional<std::vector<double>> reciprocal_pivots(double shift) const;
  void solve_tridiagonal(const std::vector<double>& reciprocals, std::vector<double>& x) const;

  const SymmetricMatrix& matrix_;
  std::vector<double> penalty_;  // P's diagonal, without the constant
  double constant_;
  Index size_;
  std::vector<double> scale_;  // which takes that diagonal to ones
  // Row i holds a reflection's vector, of i entries and a squared norm of 2 or 0.
  Matrix<double> reflectors_;
  std::vector<double> diagonal_;
  std::vector<double> beside_;  // entry i joins i - 1 and i
  std::vector<double> ones_;    // scaled, and reflected
  double error_ = kInfinity;    // in an eigenvalue of the form
};

}  // namespace linregc
