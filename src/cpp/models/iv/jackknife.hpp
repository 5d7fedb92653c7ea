// Both stages without one cluster at a time.
#pragma once

#include "models/iv/second_stage.hpp"

namespace linregc {

// A row for each cluster: how leaving it out moves the fit, in the coordinates of `second`.
Matrix<double> moves_without_clusters(const TwoStages& stages, const NormalEquations& second,
                                      const IvRows& rows, Job& job);

}  // namespace linregc
