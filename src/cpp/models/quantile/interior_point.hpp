// The Frisch-Newton interior-point method with Mehrotra's corrector, in float64. With many columns
// it saves the simplex method most of its pivots. The answer does not depend on it.
#pragma once

#include "models/quantile/working_rows.hpp"

namespace linregc {

// Coefficients near the minimum, or `start` if it finds none. `outside` is as for Simplex.
std::vector<DD> interior_point(const WorkingRows& rows, const std::vector<DD>& start,
                               const std::vector<DD>& outside, Job& job);

}  // namespace linregc
