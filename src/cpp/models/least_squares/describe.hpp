// From solved normal equations to the fit that a caller sees.
#pragma once

#include <optional>

#include "equations/normal_equations.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

struct RowsElsewhere;

// Chooses among equally good solutions, and adds the rank and the standard errors. `data` is null
// for a fit in one pass. Empty if float64 equations prove not to be enough.
std::optional<LeastSquaresFit> describe_fit(const NormalEquations& equations,
                                            std::vector<ColumnFit>& solutions, const Dataset* data,
                                            const LeastSquaresOptions& options, Job& job,
                                            const RowsElsewhere* elsewhere = nullptr);

}  // namespace linregc
