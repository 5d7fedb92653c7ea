// Whether more columns fit a target better than columns of noise would.
#pragma once

#include "linalg/matrix.hpp"

namespace linregc {

// The F test of `directions` more columns, which lower the residual sum of squares by `gain` and
// leave `rss` on `freedom` degrees of freedom. Its tail is bounded by Chernoff's inequality. They
// were chosen among e^log_choices sets of columns.
inline bool exceeds_chance(double gain, Index directions, double rss, Index freedom,
                           double log_choices) {
  const double a = real(directions);
  const double b = real(freedom);
  if (freedom <= 0 || !(gain * b > rss * a)) return false;
  const double mean_square = (gain + rss) / (a + b);
  const double surprise =
      ((a * std::log(mean_square * a / gain)) + (b * std::log(mean_square * b / rss))) / 2;
  return surprise > kMinSurprise + log_choices;
}

}  // namespace linregc
