// Whether more columns fit a target better than columns of noise would.
#pragma once

#include "linalg/matrix.hpp"

namespace linregc {

// An F test of `directions` more columns, which lower the residual sum of squares by `gain` and
// leave `rss` on `freedom` degrees of freedom. Chernoff's inequality bounds its p-value by
// e^-surprise. The columns were chosen among e^log_choices sets, for which Bonferroni's correction
// allows.
inline bool exceeds_chance(double gain, Index directions, double rss, Index freedom,
                           double log_choices) {
  const double numerator_df = real(directions);
  const double denominator_df = real(freedom);
  const bool f_exceeds_one = gain * denominator_df > rss * numerator_df;
  if (freedom <= 0 || !f_exceeds_one) return false;
  const double mean_square = (gain + rss) / (numerator_df + denominator_df);
  const double surprise = ((numerator_df * std::log(mean_square * numerator_df / gain)) +
                           (denominator_df * std::log(mean_square * denominator_df / rss))) /
                          2;
  return surprise > kMinSurprise + log_choices;
}

}  // namespace linregc
