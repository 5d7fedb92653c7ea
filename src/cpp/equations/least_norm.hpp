// The solution of least norm, among those that fit as well as the one on the basis.
#pragma once

#include <vector>

#include "equations/null_space.hpp"

namespace linregc {

// `coef` has a row for each target, with 0 for the dependent features, and the first regressions
// are those of the targets. Moves it to the least norm, and brings their sums of squares up to
// date. A feature whose dependency is too noisy to move along keeps its 0. Returns false, with
// nothing changed, if float64 equations cannot tell.
[[nodiscard]] bool move_to_least_norm(const NormalEquations& equations, const NullSpace& null_space,
                                      std::vector<ColumnFit>& regressions, Matrix<DD>& coef,
                                      Job& job);

}  // namespace linregc
