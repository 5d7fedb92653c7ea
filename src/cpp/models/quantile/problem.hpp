// A quantile regression in the solver's units, and the exact passes over all its rows.
#pragma once

#include "models/common/robust_solution.hpp"

namespace linregc {

// A value below this share of its terms is what double-double left of a 0. It leaves 16 bits for
// errors to build up in.
constexpr double kExactNoise = 0x1p-90;

// Each y is moved at random by up to this share of its size, so that no vertex is degenerate. It is
// far below the rounding of y and far above kExactNoise. The last vertex is solved without it.
constexpr double kPerturbation = 0x1p-70;

// Vectors of coefficients have an entry for each of `columns`.
class QuantileProblem {
 public:
  QuantileProblem(const Dataset& rows, const NormalEquations& equations, double quantile, double l1,
                  Job& job);

  [[nodiscard]] Index width() const { return length(columns); }
  [[nodiscard]] double weight(Index row) const { return data.weight(row) * weight_scale_; }
  // The derivative of a row's loss by its residual.
  [[nodiscard]] double score(Index row, bool is_above) const {
    return weight(row) * (q - static_cast<double>(!is_above));
  }
  // Writes y for a block of rows.
  void read_targets(const Design& y, Index row, Index count, DD* out) const;
  [[nodiscard]] double perturbation(Index row, double target) const;
  // The most that the perturbation moves a y of 0.
  [[nodiscard]] double negligible() const { return kPerturbation * small_target; }

  // The same coefficients, for all of [1, X].
  [[nodiscard]] std::vector<DD> spread(const std::vector<DD>& coef) const;
  // The size of the terms of a typical prediction.
  [[nodiscard]] double size_of(const std::vector<DD>& coef) const;

  enum class Target : std::uint8_t { zero, exact, perturbed };
  // Writes that target less the prediction, for each row. It is rounded only at the end.
  void residuals(const std::vector<DD>& coef, Target target, double* out, Job& job) const;
  // The sum of the rows, each times its multiplier, in double-double.
  [[nodiscard]] std::vector<DD> sum_rows(const double* multipliers, Job& job) const;

  const Dataset& data;
  const Moments& moments;
  double q;
  Scaling scaling;              // of [X, y], in which y is left as it is
  int exponent = 0;             // the unit of y
  double small_target = 1;      // a small y that is not 0. It is below 1 only beside vast outliers.
  std::vector<Index> columns;   // those of [1, X] that get coefficients, with the intercept last
  std::vector<double> sizes;    // the root mean square of each, or 1 for a column of zeros
  std::vector<double> penalty;  // on each absolute coefficient, beside the sum of the rows' losses

 private:
  double weight_scale_;
};

}  // namespace linregc
