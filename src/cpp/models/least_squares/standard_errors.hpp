// The standard errors of a least-squares fit, and its own statistics: vif, F and the likelihood.
#pragma once

#include <vector>

#include "equations/null_space.hpp"
#include "inference/sandwich.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Fills in the standard errors and the uncertainty of a fit that has everything else. The first
// regressions are those of the targets. A robust covariance needs `data` or `elsewhere`. Returns
// false if a row's leverage is too close to 1 for float64 equations.
[[nodiscard]] bool add_standard_errors(const NormalEquations& equations,
                                       const std::vector<ColumnFit>& regressions,
                                       const NullSpace& null_space, const Dataset* data,
                                       const LeastSquaresOptions& options, LeastSquaresFit& fit,
                                       Job& job, const RowsElsewhere* elsewhere = nullptr);

// Fills them with NaN, in a fit that has its coefficients, n_samples and degrees of freedom.
void leave_out_standard_errors(LeastSquaresFit& fit);

// Makes a fit without standard errors count each row as often as its frequency, if it has one.
void count_repeats(const Dataset& data, LeastSquaresFit& fit, Job& job);

// That of noise of variance 1, in the units of the equations' weights.
Uncertainty unit_uncertainty(const NormalEquations& equations, Job& job);

// Those of a fit that has its n_samples and its degrees of freedom.
Counts counts_of(const LeastSquaresFit& fit, const Grouping* grouping);

}  // namespace linregc
