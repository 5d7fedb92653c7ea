// Classical and robust standard errors of a least-squares fit.
#pragma once

#include <vector>

#include "equations/null_space.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Fills in the standard errors and the uncertainty of a fit that has everything else. The first
// regressions are those of the targets. A robust covariance needs `data`. Returns false if a
// row's leverage is too close to 1 for float64 equations.
[[nodiscard]] bool add_standard_errors(const NormalEquations& equations,
                                       const std::vector<ColumnFit>& regressions,
                                       const NullSpace& null_space, const Dataset* data,
                                       const LeastSquaresOptions& options, LeastSquaresFit& fit,
                                       Job& job);

// Fills them with NaN.
void leave_out_standard_errors(LeastSquaresFit& fit);

// That of noise of variance 1, in the units of the equations' weights.
Uncertainty unit_uncertainty(const NormalEquations& equations, Job& job);

// As prediction_stderr. Returns whether the points were finite.
bool write_prediction_errors(const Uncertainty& uncertainty, const Design& points,
                             const Design& weights, double* out, Job& job);

}  // namespace linregc
