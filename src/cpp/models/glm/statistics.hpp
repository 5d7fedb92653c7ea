// A generalised linear model's deviance, dispersion and likelihood.
#pragma once

#include "models/glm/solver.hpp"

namespace linregc {

double deviance_of(const PredictedRows& predicted, Job& job);

// The last two kinds of terms are in the units of the request's weights, and the others in the
// caller's.
std::vector<double> sum_terms(const PredictedRows& predicted, Terms terms, double parameter,
                              Job& job);

// The fit must have its counts.
void add_statistics(const GlmSolver& solver, const Distribution& distribution, GlmFit& fit);

}  // namespace linregc
