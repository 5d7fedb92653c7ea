// Settles the dependencies that absorbed effects bring, by fixing chosen columns at 0.
#pragma once

#include "models/least_squares/absorbed.hpp"

namespace linregc {

// The fit of what the factors leave, with a coefficient for every feature. The columns that it
// fixes are dropped from `absorbed`.
LeastSquaresFit fit_with_base_columns(Absorbed& absorbed, const LeastSquaresOptions& options,
                                      Job& job);

// Its two steps, for other models. The first gives the features to keep, of data that the factors
// were swept out of. The second makes a fit of those into one of them all.
std::vector<Index> features_without_bases(const Dataset& data, std::vector<Index> bases, Job& job);
void restore_bases(const std::vector<Index>& kept, Index features, LeastSquaresFit& fit);

}  // namespace linregc
