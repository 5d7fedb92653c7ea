// A generalised linear model on rows that lie elsewhere, in parts.
#pragma once

#include "inference/elsewhere.hpp"
#include "linregc/glm.hpp"

namespace linregc {

// As least_squares_elsewhere().
// With the identity link, the y of the state and of the parts is y less the offset.
GlmFit glm_elsewhere(const std::vector<double>& state, const RowsElsewhere& rows,
                     const char* const* names, const GlmOptions& options);

}  // namespace linregc
