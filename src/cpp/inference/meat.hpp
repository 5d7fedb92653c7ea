// The meat of a sandwich: the covariance of a sum of rows' scores, in clusters or in time.
#pragma once

#include <functional>

#include "data/levels.hpp"
#include "equations/own_coordinates.hpp"

namespace linregc {

// A row's score is its term in the gradient of the loss.
struct Scores {
  // Writes `size` numbers for each of up to kernels::kBlockRows rows, one row after another.
  using Read = std::function<void(Index row, Index count, double* out)>;

  Index rows;
  Index size;
  double cycles;                      // to read them all
  std::function<Read()> make_reader;  // for each task
  // With a large factor: its levels, and each row's score in the coordinate of its own level.
  Index levels = 0;
  std::vector<OwnValue> own;
};

// `plus` less `minus`, which has rows only for two-way clusters.
struct Meat {
  SymmetricMatrix plus;
  SymmetricMatrix minus;
  std::vector<SymmetricMatrix> ways;  // with two-way clusters, the two parts of `plus`
  // Optional: finished rows of the covariance's root, for scores that would lose digits in `plus`.
  Matrix<double> extra_root;
  // With a large factor. If rows are correlated, so are two levels, and that is left out.
  OwnProducts own;
  bool lacks_own_pairs = false;
  // Its rounding leaves 8 digits to a standard error that is at least this times its bread's norm.
  double least_deviation = 0;
};

// A row for each level of each of these columns in turn, with the sum of its rows' scores.
Matrix<double> sums_by_level(const Scores& scores, const std::vector<const Levels*>& columns,
                             Job& job);

// Each meat comes times `correction`. The scores are those of the rows of `data`.

// Of independent rows. The repeats of a row with a frequency are independent too.
Meat independent_meat(const Scores& scores, const Dataset& data, double correction, Job& job);
OwnProducts independent_own_meat(const Scores& scores, const Dataset& data, double correction,
                                 Job& job);

// Each term is scaled by G / (G - 1) for its own G clusters.
Meat clustered_meat(const Scores& scores, const Grouping& grouping, double correction, Job& job);
// The same from sums_by_level() of ways_of(grouping), without a large factor.
Meat clustered_meat(const Matrix<double>& sums, const Grouping& grouping, double correction,
                    Job& job);
std::vector<const Levels*> ways_of(const Grouping& grouping);
// One of those terms, from a row of summed scores for each cluster.
void add_way(const MatrixView& sums, Index way, Index ways, double multiplier, Meat& meat,
             Job& job);

// Newey and West's, with Bartlett's weights: over the grouping's cells if it has any, and otherwise
// over the rows in their order.
Meat newey_west_meat(const Scores& scores, const Dataset& data, Index lags, double correction,
                     Job& job);

// sum += multiplier * more. An empty sum takes the size of `more`.
void add_multiple(double multiplier, const SymmetricMatrix& more, SymmetricMatrix& sum);

}  // namespace linregc
