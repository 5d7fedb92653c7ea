// The descent that needs no learning rate.
#pragma once

#include "models/descent/epochs.hpp"

namespace linregc {

GradientDescentFit descend_with_momentum(const DescentProblem& problem, const LinearModel& start,
                                         Epochs& epochs);

}  // namespace linregc
