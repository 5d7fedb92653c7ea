// Logistic regression on rows that lie elsewhere, in parts.
#pragma once

#include "inference/elsewhere.hpp"
#include "linregc/logistic.hpp"

namespace linregc {

// As least_squares_elsewhere().
LogisticFit logistic_elsewhere(const std::vector<double>& state, Index classes,
                               const RowsElsewhere& rows, const char* const* names,
                               const LogisticOptions& options);

}  // namespace linregc
