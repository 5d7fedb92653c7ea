// The part of a meat that belongs to the levels of a large factor.
#pragma once

#include <functional>

#include "data/levels.hpp"
#include "equations/own_coordinates.hpp"
#include "linregc/estimates.hpp"

namespace linregc {

// The large factor, if it is to be eliminated. Correlated rows give two levels a covariance, which
// elimination does not keep. So it then waits until they are too many for anything else.
LevelRange levels_to_eliminate(const Dataset& data, const ErrorOptions& options, double alpha,
                               Job& job);

// How much the scores of two clusters go together, for a first one that is not the later. Once it
// is 0, it must stay so for all later ones.
using Closeness = std::function<double(Index first, Index second)>;

// `own` has each row's score in its level's coordinate. `shared` has a row for each cluster: the
// sum of every cluster's shared scores, each times its closeness to this one. Without `closeness`,
// clusters are independent.
void add_own_meat(const std::vector<OwnValue>& own, const Levels& clusters, const double* shared,
                  double multiplier, OwnProducts& meat, Job& job, const Closeness& closeness = {});

}  // namespace linregc
