// The robust variance of a fitted mean is q(x)^T M q(x), in the coordinates of coordinates.hpp. M
// is the covariance of the sum of the rows' scores, each its weighted residual times q.
#pragma once

#include <optional>

#include "equations/normal_equations.hpp"
#include "inference/correlated.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Square roots of a covariance have a column for each of: the fitted mean at the reported centre,
// each feature's coefficient, and the intercept. The variance of each is its column's sum of
// squares.

// For noise of variance 1. Its rows are made as they are needed, since they can fill a gigabyte.
class ClassicalRoot {
 public:
  explicit ClassicalRoot(const NormalEquations& equations);

  [[nodiscard]] Index rows() const { return length(centre); }
  [[nodiscard]] Index cols() const { return equations_.moments.features + 2; }
  void write_row(Index k, double* out) const;

  std::vector<DD> centre;
  std::vector<DD> origin;

 private:
  const NormalEquations& equations_;
};

// A root of bread^T meat bread: as many rows as the bread has for each of the meat's two parts, and
// then `spare` rows of zeros.
Matrix<double> sandwich_root(const Matrix<double>& bread, const Meat& meat, Index spare, Job& job);

struct Sandwich {
  Matrix<double> root;
  Index negative_rows = 0;
  SymmetricMatrix meat;  // M
};

// Empty if a row's leverage is too close to 1 for float64 equations.
std::optional<Sandwich> robust_sandwich(const NormalEquations& equations,
                                        const ClassicalRoot& classical, const ColumnFit& regression,
                                        const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job);

}  // namespace linregc
