// Checks and small sums on a fit's Uncertainty, which a caller may have loaded from anywhere.
#pragma once

#include "linalg/matrix.hpp"
#include "linregc/estimates.hpp"

namespace linregc {

// The rows in each of the roots. Throws InputError if the sizes do not agree.
inline Index root_height(const Uncertainty& uncertainty) {
  const Index targets = length(uncertainty.scale);
  const Index width = (uncertainty.shared_root ? 1 : targets) * (length(uncertainty.centre) + 1);
  if (targets == 0 || length(uncertainty.sigma) != targets ||
      length(uncertainty.root) % width != 0 ||
      length(uncertainty.constraints) % (length(uncertainty.centre) + 2) != 0 ||
      uncertainty.negative_rows < 0 ||
      uncertainty.negative_rows > length(uncertainty.root) / width) {
    throw InputError("the sizes in the fit's uncertainty do not agree");
  }
  return length(uncertainty.root) / width;
}

// For a multiple of [1, x - centre], whose entries are point(0) to point(features).
template <class Point>
bool is_estimable(const Uncertainty& uncertainty, const Point& point) {
  const Index d = length(uncertainty.centre);
  for (Index at = 0; at < length(uncertainty.constraints); at += d + 2) {
    const double* row = &uncertainty.constraints[at];
    double sum = 0;
    double terms = 0;
    for (Index j = 1; j <= d; ++j) {
      sum += row[j + 1] * point(j);
      terms += std::abs(row[j + 1] * point(j));
    }
    const double absolute_slack = row[0] * std::abs(point(0));
    const double relative_slack = row[1] * terms;
    if (!(std::abs(sum) <= absolute_slack + relative_slack)) return false;  // also if it is NaN
  }
  return true;
}

}  // namespace linregc
