// The normal equations of several factors' dummies. The largest factor's block is diagonal, and is
// eliminated exactly. What is left is a sparse system in the other factors' levels. Conjugate
// gradients solve it, and if they are slow, more levels are eliminated first.
#pragma once

#include "effects/partial_cholesky.hpp"
#include "effects/shared_weights.hpp"

namespace linregc {

class LevelSystem {
 public:
  struct Solution {
    std::vector<double> effects;
    bool was_cut_short = false;  // so call eliminate_more(), and solve for what these leave
  };

  // `weights` has one for each row, or is empty.
  LevelSystem(const Factors& factors, const std::vector<double>& weights, Job& job);
  // Keeps all that does not depend on the weights, such as the order of elimination.
  void reweigh(const std::vector<double>& weights, Job& job);

  // The levels of all the factors, one factor after another.
  [[nodiscard]] Index levels() const { return first_.back(); }
  [[nodiscard]] Index first_level(Index factor) const { return first_[factor]; }
  // The norm of a column's projections on each dummy alone, given its weighted sums by level.
  [[nodiscard]] double norm(const std::vector<double>& sums) const;

  // The effects that these sums call for, until that norm is `tolerance`. Lowers `smallest` to an
  // estimate of the system's least eigenvalue.
  Solution solve(std::vector<double> sums, double tolerance, double& smallest, Job& job) const;

  // Each call may work several times as long as the last, and so may the solves after it. Neither
  // method then costs much more than the other would have. The weights are the present ones.
  void eliminate_more(const std::vector<double>& weights, Job& job);
  [[nodiscard]] bool has_eliminated() const { return effort_ > 1; }

  // The entries of the factor, and those that conjugate gradients have read: for tests of growth.
  [[nodiscard]] Index work() const { return factor_.entries() + entries_read_; }

  // The rank of all the dummies, if they are few enough for a dense factor. It takes no weights.
  [[nodiscard]] std::optional<Index> rank(Job& job);

 private:
  [[nodiscard]] Index others() const { return levels() - first_[1]; }
  [[nodiscard]] const SparseMatrix& with_largest() const { return shared_[0].matrix(); }
  [[nodiscard]] Index entries_in_product() const;
  void factorise(const std::vector<double>& weights, Job& job);
  [[nodiscard]] SparseMatrix formed(Job& job) const;
  void multiply(const double* v, double* out) const;
  bool solve_core(const double* b, double tolerance, double& smallest, double* x, Job& job) const;

  Factors factors_;
  std::vector<Index> first_{0};
  std::vector<double> totals_;          // each level's weight
  std::vector<double> inverse_totals_;  // and 1 over it
  std::vector<SharedWeights> shared_;   // for each factor
  bool is_formed_ = false;              // as it has far fewer entries than those
  SparseMatrix whole_;                  // the system, if so
  double effort_ = 1;
  EliminationOrder order_;
  PartialCholesky factor_;
  mutable std::atomic<Index> entries_read_{0};
};

// The parts that the rows fall into, if those that share a level of either factor are joined.
struct Parts {
  Parts(const Levels& larger, const Levels& smaller);

  Index count;
  std::vector<Index> of_smaller;  // for each of its levels, the first level in the same part
};

// The rank of the factors' dummies, less only the dependencies that each has with one other.
Index rank_by_pairs(const Factors& factors, Job& job);
// That is exact for two factors. This is exact for more too, if all but the largest have few
// levels.
Index rank_of_dummies(const Factors& factors, Job& job);

}  // namespace linregc
