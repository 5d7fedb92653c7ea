// The ridge penalty, in the units of a scaling.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace linregc {

// A feature's penalty is size * 2^excess. One too large for float64 swamps the data with or without
// its excess, so solving with `size` alone gives a coefficient too large by just that factor.
struct Penalty {
  Penalty() = default;
  Penalty(double alpha, const std::vector<int>& exponent, int weight_exponent, Index features)
      : size(features), excess(features) {
    if (!(alpha > 0)) return;
    // Far above kMaxSquare, so that it swamps any data, and far enough below overflow to compute
    // with.
    constexpr int kLargestExponent = 600;
    for (Index j = 0; j < features; ++j) {
      const int units = -(2 * exponent[j]) - weight_exponent;
      excess[j] = std::max(0, safe_exponent(alpha) + units - kLargestExponent);
      size[j] = times_two_to(alpha, units - excess[j]);
    }
  }

  std::vector<double> size;
  std::vector<int> excess;
};

}  // namespace linregc
