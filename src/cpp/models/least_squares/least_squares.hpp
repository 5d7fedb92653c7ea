// Least squares for the other solvers to build on.
#pragma once

#include <optional>

#include "linregc/least_squares.hpp"
#include "moments/moments.hpp"

namespace linregc {

struct RowsElsewhere;

inline LeastSquaresOptions ridge_options(double alpha, bool fit_intercept) {
  LeastSquaresOptions options;
  options.alpha = alpha;
  options.fit_intercept = fit_intercept;
  return options;
}

// The algorithm itself, in one precision. Empty if that is float64, and is not enough.
std::optional<LeastSquaresFit> solve_normal_equations(const Dataset& data,
                                                      const LeastSquaresOptions& options,
                                                      Precision precision, Job& job);

// Chooses the method and the precision.
LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  Job& job);

// The same where the options give correlated rows, or factors to absorb.
LeastSquaresFit fit_related_rows(const Dataset& all, bool skips_rows, LeastSquaresOptions options,
                                 Job& job);

// The fit with no negative coefficient. It takes the rows, or else their moments.
LeastSquaresFit non_negative_fit(const Dataset* data, const Moments* moments, double alpha,
                                 bool fit_intercept, Job& job);

// The fit from double-double moments whose epsilons are final. It is refined if `data` is given.
LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job,
                            const RowsElsewhere* elsewhere = nullptr);

// The whole fit from the moments of some rows, with its checks and its warnings. Robust errors ask
// `elsewhere`.
LeastSquaresFit fit_accumulated(const Moments& moments, const char* const* names,
                                const LeastSquaresOptions& options, const RowsElsewhere* elsewhere,
                                Job& job);

// As fit_moments() without rows, or nothing if it would be more accurate with them. A residual sum
// of squares below `negligible`, one for each target, need not have 8 digits.
std::optional<LeastSquaresFit> fit_moments_if_accurate(const Moments& moments,
                                                       const LeastSquaresOptions& options,
                                                       const std::vector<double>& negligible,
                                                       Job& job);

// The bytes that a fit of so many columns may hold at once.
double memory_to_solve(Index features, Index targets, bool ridge);

// Whether to go through the products of the rows.
bool is_wide(const Dataset& data);

// The fit of data with more columns than rows, through the products of its rows. Empty if the
// columns' units are too far apart for that.
std::optional<LeastSquaresFit> fit_wide(const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job);

// The fit of sparse X past the cross products.
LeastSquaresFit fit_by_conjugate_gradients(const Dataset& data, const LeastSquaresOptions& options,
                                           Index max_steps, Job& job);

// Checks the fit's range, and words its warning with the column names of X.
void check_range_and_warn(LeastSquaresFit& fit, const Design& X,
                          const LeastSquaresOptions& options);

}  // namespace linregc
