// Columns that are constant but for the rounding of their stored values, such as a sum of shares.
// Standardising one would blow its rounding up into a feature.
#pragma once

#include "data/dataset.hpp"

namespace linregc {

// The rank rule of least squares, for one column. `epsilon` is 0 for exact whole numbers.
inline bool deviates_only_by_rounding(double deviation, double mean, double epsilon) {
  return deviation > 0 && deviation <= epsilon * std::abs(mean);
}

// The same from a column's ends, for sums that are too rough to show so small a deviation.
inline bool ranges_only_by_rounding(double low, double high, double epsilon) {
  constexpr double kDeviationsInRange = 8;  // four to each side of the mean
  if (is_exact_whole(low, epsilon) && is_exact_whole(high, epsilon)) return false;
  return high - low <= kDeviationsInRange * epsilon * std::abs(low);
}

}  // namespace linregc
