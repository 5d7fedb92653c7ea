// The Cholesky factor gives a map q from a row [1, x] to rank + 1 coordinates in which the data's
// columns are orthonormal. The classical variance of a fitted mean is sigma^2 |q(x)|^2. The robust
// one is q(x)^T M q(x), where M sums each row's squared residual times q q^T.
#pragma once

#include <optional>

#include "equations/normal_equations.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Square roots of a covariance have a column for each of: the fitted mean at the reported centre,
// each feature's coefficient, and the intercept. The variance of each is its column's sum of
// squares.

// For noise of variance 1. Its rows are made as they are needed, since they can fill a gigabyte.
class ClassicalRoot {
 public:
  explicit ClassicalRoot(const NormalEquations& equations);

  [[nodiscard]] Index rows() const { return length(centre_); }
  [[nodiscard]] Index cols() const { return equations_.moments.features + 2; }
  void write_row(Index k, double* out) const;

 private:
  const NormalEquations& equations_;
  std::vector<DD> centre_;
  std::vector<DD> origin_;
};

// Without HC1's factor. Empty if a row's leverage is too close to 1 for float64 equations.
std::optional<Matrix<double>> robust_root(const NormalEquations& equations,
                                          const ClassicalRoot& classical,
                                          const ColumnFit& regression, const Dataset& data,
                                          Covariance covariance, Job& job);

}  // namespace linregc
