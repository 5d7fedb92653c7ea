// The negative binomial's theta, by maximum likelihood.
#pragma once

#include "models/glm/solver.hpp"

namespace linregc {

// The solver must hold the fit of an infinite theta, which is Poisson's. It ends with that of the
// result.
double solve_for_theta(GlmSolver& solver, Distribution distribution);

}  // namespace linregc
