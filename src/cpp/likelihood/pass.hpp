// One pass over the rows, for a loss and its derivatives.
#pragma once

#include "data/dataset.hpp"
#include "likelihood/request.hpp"

namespace linregc {

PassSums sum_rows(const Dataset& data, const PassRequest& request, Job& job);

}  // namespace linregc
