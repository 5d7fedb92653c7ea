// A ridge optimum is a combination of the rows. With fewer rows than columns, it is found from the
// rows' coordinates in their own span, which are the Cholesky factor of their products.
#pragma once

#include <optional>

#include "likelihood/objective.hpp"
#include "likelihood/workload.hpp"

namespace linregc {

// Empty unless that is worth its cost, and converges. The products are in float64, so it is only a
// start for the fit of the rows themselves. `start` has only intercepts.
std::optional<Parameters> optimum_in_span_of_rows(const Dataset& data, const Objective& whole,
                                                  double alpha, const Parameters& start,
                                                  Workload workload, Job& job);

}  // namespace linregc
