// What a fit needs of some rows whose weights halve with age, and its standard errors.
#pragma once

#include <functional>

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

// For both, `row` must be usable.
Moments moments_of_row(const FitTable& table, Index row);
DecayedSums sums_of_row(const FitTable& table, Index row, Index place);
DecayedSums join(DecayedSums older, const DecayedSums& newer, const Windows& windows);

// Shows a visitor the moments of each of a window's usable rows alone, and that row's decay.
using ForEachRow = std::function<void(const std::function<void(const Moments&, double)>&)>;

// The classical errors of a weighted fit take a row of less weight to be noisier. This turns them
// into those for noise that does not depend on age, and returns their degrees of freedom. It reads
// the rows only if the sums have too few digits.
double correct_errors(const DecayedSums& sums, const ForEachRow& for_each_row, bool has_intercept,
                      LeastSquaresFit& fit);

}  // namespace linregc
