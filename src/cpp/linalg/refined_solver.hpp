// Solves a positive definite system that is known in double-double, at about the cost of a float64
// factor without its inverse. It is for the many systems of a search, which need no standard
// errors.
#pragma once

#include <functional>
#include <optional>

#include "linalg/cholesky.hpp"

namespace linregc {

// The first rows of A, plus a diagonal, plus a constant in every entry.
struct PenalisedSystem {
  const SymmetricMatrix& A;
  const std::vector<double>& diagonal;
  double constant;
};

// Iterative refinement from x = 0, where `solve` works in place and is only approximate. Entries
// are measured times their `norm`. False if a step gains fewer than two digits.
bool refine_solution(const PenalisedSystem& system, const std::vector<double>& norm,
                     const std::function<void(std::vector<DD>&)>& solve,
                     const std::vector<DD>& right_side, std::vector<DD>& x);

// The system is the first rows of A, as many as `diagonal` has entries, plus that diagonal.
class RefinedSolver {
 public:
  RefinedSolver(const SymmetricMatrix& A, std::vector<double> diagonal, Job& job);

  // Empty if the system is too close to singular, even for a double-double factor.
  std::optional<std::vector<DD>> solve(const std::vector<DD>& right_side);

 private:
  void factor(Precision precision);
  bool refine(const std::vector<DD>& right_side, std::vector<DD>& x) const;

  const SymmetricMatrix& matrix_;
  std::vector<double> diagonal_;
  Job& job_;
  RankTest test_;
  Precision precision_ = Precision::float64;
  std::optional<Cholesky> factor_;
};

}  // namespace linregc
