// Least squares for the other solvers to build on.
#pragma once

#include <optional>

#include "linalg/moments.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// The public call, as part of a larger job.
LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  Job& job);
// The same, in a time and memory that are linear in the number of targets.
LeastSquaresFit fit_in_batches_of_targets(const Dataset& data, const LeastSquaresOptions& options,
                                          Job& job);

// The fit from double-double moments whose epsilons are final. It is refined if `data` is given.
LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job);

// The fit of data with more columns than rows, through the products of its rows. Empty if the
// columns' units are too far apart for that.
std::optional<LeastSquaresFit> fit_wide(const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job);

// Checks the fit's range, and words its warning with the column names of X.
void conclude(LeastSquaresFit& fit, const MatrixView& X, const LeastSquaresOptions& options);

// 1 - rss / tss; for a constant target, 1 if it is met exactly and otherwise 0.
inline double r_squared(double rss, double tss) {
  if (tss > 0) return 1 - (rss / tss);
  return rss == 0 ? 1 : 0;
}

}  // namespace linregc
