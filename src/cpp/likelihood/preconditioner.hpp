// A cheap estimate of the Hessian, which takes the predictors one at a time.
//
// Each predictor's columns are centred at their means under its curvature, which takes the
// intercept out exactly. What remains is taken to be diagonal, but for a block of leading columns.
// All the predictors share that block, each in proportion to its curvature: a Kronecker product.
#pragma once

#include "likelihood/dependencies.hpp"

namespace linregc {

class Preconditioner {
 public:
  Preconditioner(const Objective& objective, const Dependencies& dependencies, Job& job)
      : objective_(objective), dependencies_(dependencies), job_(job) {}

  // From a pass for the diagonal. Returns the largest factor by which an entry has changed.
  double set_diagonal(PassSums& sums);
  // From the same pass, if it had these leading columns. Any earlier block must be cleared before
  // the diagonal is set.
  void clear_block() { groups_.clear(); }
  void set_block(const std::vector<Index>& leading, const SymmetricMatrix& products);

  // The columns of X whose curvature is greatest beside their penalty, ascending.
  [[nodiscard]] std::vector<Index> stiffest_columns(Index count) const;

  // Multiplies by the estimate's inverse, in place. The result's mean over the classes is 0, and
  // it has the least norm that the dependencies allow.
  void solve(Parameters& values) const;

  // How many columns have a curvature of more than `ratio` times their penalty.
  [[nodiscard]] Index count_stiffer_than(double ratio) const;
  // Whether a pivot could be rough.
  [[nodiscard]] bool is_stiff() const {
    return count_stiffer_than(1 / square(kRoughBlockPivot)) > 0;
  }
  // Of the last block with its penalty, relative to its column. It is 1 unless that was stiff.
  [[nodiscard]] double smallest_pivot() const { return smallest_pivot_; }
  [[nodiscard]] double total_curvature() const { return total_curvature_; }
  // For each column of [1, X], under the curvature of all the predictors.
  [[nodiscard]] const std::vector<double>& mean_squares() const { return mean_squares_; }
  // For each parameter: the Hessian's diagonal without the penalty, and its column's mean.
  [[nodiscard]] const Parameters& squares() const { return squares_; }
  [[nodiscard]] const Parameters& means() const { return means_; }

 private:
  // Predictors of about the same curvature, which share a factor of the block plus the penalty.
  struct Group {
    std::vector<Index> predictors;
    std::vector<Index> columns;  // of [1, X], in the order of the factor
    Matrix<double> inverse;      // of the factor
  };
  [[nodiscard]] SymmetricMatrix centred_block(const std::vector<Index>& leading,
                                              const SymmetricMatrix& products) const;
  [[nodiscard]] double stiffness(Index column) const;
  [[nodiscard]] double smallest_pivot_of(const SymmetricMatrix& block,
                                         const std::vector<Index>& leading) const;
  void solve_block(const Group& group, Index first, Index count, Parameters& values) const;

  const Objective& objective_;
  const Dependencies& dependencies_;
  Job& job_;
  double smallest_pivot_ = 1;
  double total_curvature_ = 0;
  std::vector<double> mean_squares_;
  std::vector<double> variances_;  // the same about the means, and times the total curvature
  Parameters squares_;
  Parameters means_;
  Parameters inverse_diagonal_;  // or 1 where the block takes its place
  std::vector<Group> groups_;
};

}  // namespace linregc
