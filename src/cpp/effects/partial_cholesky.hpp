// A sparse Cholesky factor, L D L^T, of the levels' system in some of its levels. The others are
// the core, whose system is the Schur complement.
#pragma once

#include "effects/minimum_degree.hpp"

namespace linregc {

// A LevelSystem's parts. A long chain's least pivots are lost in float64, but not in double-double.
struct ExactLevelSystem {
  std::vector<DD> totals;  // of the largest factor's levels, and then of the others'
  SparseRows<DD> with_largest;
  SparseRows<DD> among_others;  // above the diagonal
};

class PartialCholesky {
 public:
  PartialCholesky() = default;  // of no levels
  PartialCholesky(ExactLevelSystem system, const EliminationOrder& order, Job& job);

  // The eliminated levels whose dummies depend on earlier ones. Their effects are 0.
  [[nodiscard]] const std::vector<std::int32_t>& dependent() const { return dependent_; }
  [[nodiscard]] Index entries() const { return columns_.entries(); }

  // Solves with L in place, which leaves the core's own right-hand side at its levels.
  void forward(double* b) const;
  // Given that and the core's part of x, fills in the rest of x.
  void backward(const double* b, double* x) const;
  // Turns the system's product with v, which is 0 outside the core, into the Schur complement's.
  void subtract_product(const double* v, double* out) const;

 private:
  std::vector<std::int32_t> levels_;
  SparseMatrix columns_;                // of L D, below the diagonal
  std::vector<double> inverse_pivots_;  // 0 for a dependent level
  std::vector<std::int32_t> dependent_;
};

}  // namespace linregc
