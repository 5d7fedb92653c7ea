// The quantiles that models need beside Student's t.
#pragma once

#include "linregc/inference.hpp"

namespace linregc {

// Of Snedecor's F, for 0 < probability < 1 and a finite `freedom` of at least 1.
double f_quantile(double probability, Index restrictions, double freedom);

}  // namespace linregc
