// What a fit needs of some rows whose weights halve with age, and its standard errors.
#pragma once

#include "models/many_fits/fit_table.hpp"

namespace linregc {

// A row leaves the window after so many half-lives, while the square of its decay is well in range.
constexpr double kForgotten = 400;

// 0.5^halvings, as a fraction times 2^-whole.
struct Decay {
  explicit Decay(double halvings);

  int whole;  // even
  DD fraction;
};

// The moments of rows whose weights have been multiplied by some factors.
struct Discounted {
  Moments moments;
  DD count{};  // the sum of the factors, with each row repeated as its frequency says

  void halve(double times);
};

// Ages are counted from the newest usable row, so no run of unusable ones can make the sums vanish.
struct DecayedSums {
  Discounted once;    // by each row's decay
  Discounted twice;   // by its square
  Discounted thrice;  // by its cube
  Index newest = -1;  // a place, or -1 without rows
};

// `row` must be usable.
DecayedSums sums_of_row(const FitTable& table, Index row, Index place);
DecayedSums join(DecayedSums older, const DecayedSums& newer, const Windows& windows);

// The classical errors of a weighted fit take a row of less weight to be noisier. This turns them
// into those for noise that does not depend on age, and returns their degrees of freedom.
double correct_errors(const DecayedSums& sums, bool has_intercept, LeastSquaresFit& fit);

}  // namespace linregc
