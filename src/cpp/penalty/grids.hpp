// The alphas that a path or a search starts with, when the caller lists none.
#pragma once

#include <vector>

#include "data/dataset.hpp"

namespace linregc {

// Alphas stay within 10 to the power of plus or minus this, so that a search cannot overflow.
constexpr double kMaxAlphaPower = 295;

// For an l1 penalty: `count` alphas on a log scale, from `largest` to the share `smallest` of it.
struct FallingGrid {
  double largest;
  double smallest;
  Index count;

  // Those from place `first` up to `end`. Past `count`, they go on at the same spacing.
  [[nodiscard]] std::vector<double> alphas(Index first, Index end) const;
  // The most alphas that it may go on to.
  [[nodiscard]] Index longest() const;
  // The steps in which alpha falls by so many powers of ten, if the grid can go on.
  [[nodiscard]] Index steps_in(double decades) const;
};

// For a ridge penalty, ascending: from far below the least of the columns' sums of squares to just
// above the largest.
std::vector<double> ridge_grid(const Dataset& data, bool fit_intercept, Job& job);

}  // namespace linregc
