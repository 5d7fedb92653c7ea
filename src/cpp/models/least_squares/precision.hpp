// When float64 will do for the normal equations, and when they need double-double.
#pragma once

#include "equations/normal_equations.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Also learns which features hold exact whole numbers, if that could change the rank. Equations
// that are not `for_targets` give only the rank, which float64 shows far past where it solves well.
NormalEquations factor_equations(Moments& moments, const Dataset& data,
                                 const LeastSquaresOptions& options, Precision precision, Job& job,
                                 bool for_targets = true);

// Each is true in double-double. In float64 they are asked before the solve, before the refinement,
// and after it.
bool can_solve(const NormalEquations& equations, const LeastSquaresOptions& options,
               bool for_targets = true);
bool can_refine(const NormalEquations& equations, const std::vector<ColumnFit>& solutions);
bool can_report(const NormalEquations& equations, const std::vector<ColumnFit>& solutions);

bool is_quicker_in_double_double(const Dataset& data, bool fit_intercept, Job& job);

}  // namespace linregc
