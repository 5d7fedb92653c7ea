// Newton's steps in float64, from the minimum of a sample to near that of all the rows. They only
// save the simplex method work, and the answer does not depend on them.
#pragma once

#include "models/quantile/problem.hpp"

namespace linregc {

// About `count` rows with the smallest residuals, in order, and a bound on those residuals.
struct Band {
  std::vector<Index> rows;
  double reach = 0;
};
Band nearest_rows(const double* residuals, Index rows, Index count, Job& job);

// Moves the coefficients, and their residuals with them. Those that are `held` stay.
void approach_minimum(const QuantileProblem& problem, const std::vector<bool>& held,
                      std::vector<DD>& coef, double* residuals, Job& job);

}  // namespace linregc
