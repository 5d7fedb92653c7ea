// A generalised linear model's deviance, dispersion and likelihood.
#pragma once

#include "models/glm/solver.hpp"

namespace linregc {

double deviance_of(const PredictedRows& predicted, Job& job);

// The fit must have its counts.
void add_statistics(const PredictedRows& predicted, GlmFit& fit, Job& job);

}  // namespace linregc
