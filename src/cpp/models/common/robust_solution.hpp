// What the solvers of Huber's loss and of the check loss give.
#pragma once

#include "equations/normal_equations.hpp"

namespace linregc {

// The units of X in a solution. Without an intercept, no column is shifted.
inline Scaling scaling_of_features(const NormalEquations& columns) {
  Scaling scaling = exact_scaling(columns.moments);
  if (!columns.fit_intercept) std::fill(scaling.shift.begin(), scaling.shift.end(), 0.0);
  return scaling;
}

struct RobustSolution {
  // For [1, X] in those units. They predict y * 2^-exponent, with no shift.
  std::vector<DD> coef;
  std::vector<double> residuals;  // for each row, in the same units
  int exponent = 0;               // near that of a typical residual or y, and not of an outlier
  std::vector<int> excess;        // empty, or a Penalty's
  Index steps = 0;
  bool has_converged = true;
};

}  // namespace linregc
