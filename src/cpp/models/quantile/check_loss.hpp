// The exact minimum of the check loss, which is linear quantile regression.
#pragma once

#include "models/common/robust_solution.hpp"

namespace linregc {

// Minimises sum(w * rho_q(y - intercept - X coef)) / sum(w) + l1 * sum(|coef|), for 0 < q < 1.
// `data` has one target, finite values and positive weights. `columns` are its equations of least
// squares in double-double. Without a penalty, only their basis columns get coefficients.
//
// Among several minima, it takes the one whose predictions have the least weighted mean. If that
// leaves a tie, it takes the least covariance with y, and then the least coefficients in order.
RobustSolution minimise_check_loss(const Dataset& data, const NormalEquations& columns, double q,
                                   double l1, Job& job);

}  // namespace linregc
