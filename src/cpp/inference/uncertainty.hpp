// Checks and small sums on a fit's Uncertainty, which a caller may have loaded from anywhere.
#pragma once

#include "linalg/matrix.hpp"
#include "linregc/estimates.hpp"

namespace linregc {

// The rows in each of the roots. Throws InputError if the sizes do not agree.
inline Index root_height(const Uncertainty& uncertainty) {
  const Index targets = length(uncertainty.scale);
  const Index roots = uncertainty.shared_root ? 1 : targets;
  const Index width = roots * (length(uncertainty.centre) + 1);
  if (targets == 0 || length(uncertainty.sigma) != targets ||
      length(uncertainty.root) % width != 0 ||
      length(uncertainty.constraints) % (length(uncertainty.centre) + 2) != 0 ||
      (!uncertainty.own.empty() && length(uncertainty.own) != roots * length(uncertainty.centre)) ||
      uncertainty.negative_rows < 0 ||
      uncertainty.negative_rows > length(uncertainty.root) / width) {
    throw InputError("the sizes in the fit's uncertainty do not agree");
  }
  return length(uncertainty.root) / width;
}

// For a multiple of [1, x - centre]. for_each_entry(visit) calls visit(place, value), at least for
// its entries that are not 0.
template <class ForEachEntry>
bool meets_constraints(const Uncertainty& uncertainty, const ForEachEntry& for_each_entry) {
  const Index d = length(uncertainty.centre);
  for (Index at = 0; at < length(uncertainty.constraints); at += d + 2) {
    const double* row = &uncertainty.constraints[at];
    double sum = 0;
    double terms = 0;
    double absolute_slack = 0;
    for_each_entry([&](Index place, double value) {
      if (place == 0) {
        absolute_slack = row[0] * std::abs(value);
        return;
      }
      sum += row[place + 1] * value;
      terms += std::abs(row[place + 1] * value);
    });
    const double relative_slack = row[1] * terms;
    if (!(std::abs(sum) <= absolute_slack + relative_slack)) return false;  // also if it is NaN
  }
  return true;
}

// The same for the entries point(0) to point(features).
template <class Point>
bool is_estimable(const Uncertainty& uncertainty, const Point& point) {
  return meets_constraints(uncertainty, [&](const auto& visit) {
    for (Index place = 0; place <= length(uncertainty.centre); ++place) visit(place, point(place));
  });
}

}  // namespace linregc
