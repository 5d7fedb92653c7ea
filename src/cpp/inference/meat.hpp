// The meat of a sandwich: the covariance of a sum of rows' scores, in clusters or in time.
#pragma once

#include <functional>

#include "data/levels.hpp"

namespace linregc {

// A row's score is its term in the gradient of the loss.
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
  // Optional: finished rows of the covariance's root, for scores that would lose digits in `plus`.
  Matrix<double> extra_root;
};

// Each term is scaled by G / (G - 1) for its own G clusters, and by `correction`.
Meat clustered_meat(const Scores& scores, const Grouping& grouping, double correction, Job& job);

// Newey and West's, with Bartlett's weights, times `correction`.
Meat newey_west_meat(const Scores& scores, Index lags, double correction, Job& job);

}  // namespace linregc
