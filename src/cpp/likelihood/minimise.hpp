// Chooses a start and a way to solve the steps, and runs Newton's method.
#pragma once

#include <optional>

#include "data/dataset.hpp"
#include "likelihood/newton.hpp"
#include "likelihood/workload.hpp"

namespace linregc {

// `data` is null if the rows lie elsewhere. Returns nothing if the scaling does not suit the rows,
// or they hold a value that cannot be used. It tries a rough optimum in place of `start`,
// if that is below `objective_at_start`.
std::optional<NewtonResult> minimise(Objective& objective, const Parameters& start,
                                     double objective_at_start, const Dataset* data,
                                     const Workload& workload, Job& job);

}  // namespace linregc
