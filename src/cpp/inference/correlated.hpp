// The covariance of a sum of rows' scores, where rows are correlated: in clusters, or in time.
#pragma once

#include <functional>

#include "data/levels.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Throws InputError if these options contradict each other. `lags` is -1 if it was not given.
void require_compatible_errors(Covariance covariance, Index lags, bool has_clusters);
// The lags that were given, or else the default.
Index newey_west_lags(Index rows, Index given);

struct Scores {
  // Writes `size` numbers for each of up to kernels::kBlockRows rows, one row after another.
  using Read = std::function<void(Index row, Index count, double* out)>;

  Index rows;
  Index size;
  double cycles;                      // to read them all
  std::function<Read()> make_reader;  // for each task
};

// `plus` less `minus`, which has rows only for two-way clusters.
struct Meat {
  SymmetricMatrix plus;
  SymmetricMatrix minus;
};

// Each term is scaled by G / (G - 1) for its own G clusters, and by `correction`.
Meat clustered_meat(const Scores& scores, const Grouping& grouping, double correction, Job& job);

// Newey and West's, with Bartlett's weights, times `correction`.
Meat newey_west_meat(const Scores& scores, Index lags, double correction, Job& job);

}  // namespace linregc
