// The dependencies among features, and the solution of least norm that they allow.
#pragma once

#include <vector>

#include "equations/normal_equations.hpp"

namespace linregc {

class NullSpace {
 public:
  // Takes the regressions that are of features, and skips those of targets.
  NullSpace(const NormalEquations& equations, const std::vector<ColumnFit>& regressions, Job& job);

  // The features that take part in a dependency, and the levels that no row has, ascending.
  [[nodiscard]] std::vector<Index> undetermined_columns() const;
  // Whether the constant takes part too, as it does with a full set of one-hot columns.
  [[nodiscard]] bool involves_intercept() const { return involves_intercept_; }

  // The tests of whether a new row x can be estimated. There is one for each dependency: an
  // absolute tolerance, a relative tolerance, and v in the caller's units. The row passes if |v .
  // (x - centre)| is at most the first, plus the second times the sum of the terms' sizes.
  [[nodiscard]] std::vector<double> constraints() const;

  // A dependent feature, regressed on the basis. The last two fields say how far the fitted values
  // may move when the feature takes a coefficient of 1.
  struct Dependency {
    Index column;
    double residual;  // as a norm
    double size;      // the norm of the terms that cancel in the residual
    double noise;     // the move that comes from the noise in the dependency
    double rounding;  // the move that comes from rounding the coefficients to float64
  };
  [[nodiscard]] const std::vector<Dependency>& dependencies() const { return dependencies_; }
  // The same space, less the dependencies that are marked.
  [[nodiscard]] NullSpace without(const std::vector<bool>& marked) const;

  // Moves each row of `coef`, which has an entry for every feature, along the null space to where
  // its norm in the caller's units is least.
  void minimise_norm(Matrix<DD>& coef, Job& job);

 private:
  [[nodiscard]] std::vector<DD> without_noise(const ColumnFit& regression, double limit) const;
  [[nodiscard]] std::vector<DD> without_cancelling(std::vector<DD> coef,
                                                   const std::vector<Index>& suspects,
                                                   double limit) const;
  void eliminate(Index vector, DD* row) const;
  void eliminate_from(Index vector, Index other);
  void exchange(Index vector, Index col, Matrix<DD>& coef);
  void pivot_on_largest_entries(Matrix<DD>& coef, Job& job);
  // An entry of a vector in the caller's units, where its pivot column's entry is 1.
  [[nodiscard]] DD in_caller_units(Index vector, Index col) const;

  const NormalEquations& equations_;
  // X v = 0 for each row v. The rows are in reduced echelon form: each has a 1 in its pivot column,
  // where every other row has a 0.
  Matrix<DD> vectors_;
  Matrix<double> errors_;  // a bound for each entry
  std::vector<Dependency> dependencies_;
  std::vector<Index> pivot_columns_;
  std::vector<Index> columns_;
  bool involves_intercept_ = false;
};

}  // namespace linregc
