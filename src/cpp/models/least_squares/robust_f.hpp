// Wald's statistic that the fitted values are a constant, or zero if the model has none, from a
// robust covariance of their coordinates.
#pragma once

#include "equations/coordinates.hpp"

namespace linregc {

// NaN if the meat is singular, as it is with too few clusters.
double robust_chi_squared(const NormalEquations& equations, Index column,
                          const SymmetricMatrix& meat, Job& job);

// As RowCoordinates::coordinates_of, for products in `scaling`.
using CoordinatesOf = std::function<std::vector<DD>(const std::vector<DD>& products)>;

// The same beside a large factor, whose levels' scores must be independent of each other.
double robust_chi_squared(const NormalEquations& equations, Index column, const Scaling& scaling,
                          const CoordinatesOf& coordinates_of, SymmetricMatrix meat,
                          const OwnProducts& own, Job& job);

}  // namespace linregc
