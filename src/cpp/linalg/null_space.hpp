// The dependencies among features, and the solution of least norm that they allow.
#pragma once

#include <vector>

#include "linalg/normal_equations.hpp"

namespace linregc {

class NullSpace {
 public:
  // Takes the regressions that are of features, and skips those of targets.
  NullSpace(const NormalEquations& equations, const std::vector<Regression>& regressions, Job& job);

  // The features that take part in a dependency, ascending.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }
  // Whether the constant takes part too, as it does with a full set of one-hot columns.
  [[nodiscard]] bool involves_intercept() const { return involves_intercept_; }

  // Moves each row of `coef`, which has an entry for every feature, along the null space to where
  // its norm in the caller's units is least.
  void minimise_norm(Matrix<DD>& coef, Job& job);

 private:
  [[nodiscard]] std::vector<DD> without_noise(const Regression& regression, double limit) const;
  void eliminate(Index vector, DD* row) const;
  void eliminate_from(Index vector, Index other);
  void exchange(Index vector, Index col, Matrix<DD>& coef);
  void own_the_largest_entries(Matrix<DD>& coef, Job& job);
  // An entry of a vector in the caller's units, where its own column's entry is 1.
  [[nodiscard]] DD in_caller_units(Index vector, Index col) const;

  const NormalEquations& equations_;
  // X v = 0 for each row v. Its entry at own_[row] is 1, and there every other row's is 0.
  Matrix<DD> vectors_;
  Matrix<double> errors_;  // a bound for each entry
  std::vector<Index> own_;
  std::vector<Index> columns_;
  bool involves_intercept_ = false;
};

}  // namespace linregc
