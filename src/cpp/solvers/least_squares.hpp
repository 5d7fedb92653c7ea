// Least squares for the other solvers to build on.
#pragma once

#include <optional>

#include "linalg/moments.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// The public call, as part of a larger job. `kept` holds columns that other targets need in spite
// of the rank test, and gains those that these targets need.
LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  std::vector<Index>& kept, Job& job);
inline LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                         Job& job) {
  std::vector<Index> kept;
  return fit_least_squares(data, options, kept, job);
}
// The same, in a time and memory that are linear in the number of targets.
LeastSquaresFit fit_in_batches_of_targets(const Dataset& data, const LeastSquaresOptions& options,
                                          Job& job);

// The fit from double-double moments whose epsilons are final. It is refined if `data` is given.
LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job);

// The same without rows, or nothing if it would be more accurate with them. A residual sum of
// squares below `negligible`, one for each target, need not have 8 digits.
std::optional<LeastSquaresFit> fit_moments_if_accurate(const Moments& moments,
                                                       const LeastSquaresOptions& options,
                                                       const std::vector<double>& negligible,
                                                       Job& job);

// The bytes that a fit of so many columns may hold at once.
double memory_to_solve(Index columns, bool ridge);

// The fit of data with more columns than rows, through the products of its rows. Empty if the
// columns' units are too far apart for that.
std::optional<LeastSquaresFit> fit_wide(const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job);

// Checks the fit's range, and words its warning with the column names of X.
void conclude(LeastSquaresFit& fit, const MatrixView& X, const LeastSquaresOptions& options);

// coef * 2^exponent, or NaN if it `matters` to the fit and is too small for float64 to hold in
// full.
inline double in_range(double coef, int exponent, bool matters) {
  const double value = times_two_to(coef, exponent) + 0.0;
  return matters && std::abs(value) < 0x1p-1030 ? kNaN : value;
}

// 1 - rss / tss; for a constant target, 1 if it is met exactly and otherwise 0.
inline double r_squared(double rss, double tss) {
  if (tss > 0) return 1 - (rss / tss);
  return rss == 0 ? 1 : 0;
}

}  // namespace linregc
