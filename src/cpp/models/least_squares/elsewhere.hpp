// Least squares on rows that lie elsewhere, in parts.
#pragma once

#include "inference/elsewhere.hpp"
#include "linregc/least_squares.hpp"
#include "moments/moments.hpp"

namespace linregc {

// `state` is that of an Accumulator of all the rows. The options' columns, such as the weights and
// the clusters, say only which were given, and are not read.
LeastSquaresFit least_squares_elsewhere(const std::vector<double>& state, const RowsElsewhere& rows,
                                        const char* const* names,
                                        const LeastSquaresOptions& options);

// Parts can find their coordinates only if no large factor is kept apart.
Moments moments_in_parts(const std::vector<double>& state, bool needs_coordinates);

}  // namespace linregc
