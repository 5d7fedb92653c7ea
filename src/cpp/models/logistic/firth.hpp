// Firth's logistic regression, whose estimates are finite even if the classes are separated.
#pragma once

#include "likelihood/objective.hpp"
#include "linregc/logistic.hpp"

namespace linregc {

// Why it cannot fit these rows with these options, if it cannot.
std::optional<std::string> obstacle_to_firth(const Dataset& data, Index classes,
                                             const LogisticOptions& options);

// Returns the optimum. It gives the fit its profiles, its steps and whether it converged.
// `is_determined` says which columns of [1, X] get a profile.
Point maximise_firth(const Dataset& data, Objective& objective,
                     const std::vector<bool>& is_determined, LogisticFit& fit, Job& job);

}  // namespace linregc
