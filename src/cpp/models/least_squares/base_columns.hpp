// Settles the dependencies that absorbed effects bring, by fixing chosen columns at 0.
#pragma once

#include "models/least_squares/absorbed.hpp"

namespace linregc {

// The fit of what the factors leave, with a coefficient for every feature. The columns that it
// fixes are dropped from `absorbed`.
LeastSquaresFit fit_with_base_columns(Absorbed& absorbed, const LeastSquaresOptions& options,
                                      Job& job);

}  // namespace linregc
