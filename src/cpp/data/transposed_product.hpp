// X^T r for weighted residuals r, which is the gradient of any loss of the linear predictor.
#pragma once

#include "data/design.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Row a of the result is (X - shift)^T times row a of `residuals`, which are already times their
// weights. It is in float64, for X stored in any way. A column that is stored sparse must have a
// shift of 0. Code that is already on a block of rows calls Design::add_transposed, as this does.
Matrix<double> transposed_product(const Design& X, const std::vector<double>& shift,
                                  const Matrix<double>& residuals, Job& job);

// The sum of the rows of X, each times its multiplier. It suits a tall X, whose rows it shares out.
std::vector<double> sum_of_rows(const Design& X, const Design& multipliers, Job& job);

}  // namespace linregc
