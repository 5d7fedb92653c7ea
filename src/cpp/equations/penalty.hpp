// The ridge penalty, in the units of a scaling.
#pragma once

#include <vector>

#include "linalg/matrix.hpp"

namespace linregc {

// A feature's penalty is size * 2^excess. One too large for float64 swamps the data with or without
// its excess, so solving with `size` alone gives a coefficient too large by just that factor.
struct Penalty {
  // Far above kMaxSquare, so that it swamps any data, and far enough below overflow to compute
  // with.
  static constexpr int kLargestExponent = 600;

  Penalty() = default;
  Penalty(double alpha, const std::vector<int>& exponent, int weight_exponent, Index features)
      : size(features), excess(features) {
    if (!(alpha > 0)) return;
    for (Index j = 0; j < features; ++j) {
      const int units = -(2 * exponent[j]) - weight_exponent;
      excess[j] = std::max(0, safe_exponent(alpha) + units - kLargestExponent);
      size[j] = times_two_to(alpha, units - excess[j]);
    }
  }

  // Gives these features a penalty that takes them out of the others' equations. What a solve still
  // leaves in their own coefficients is for the caller to clear.
  void hold_at_zero(const std::vector<Index>& features) {
    held = features;
    for (const Index j : held) size[j] = times_two_to(1.0, kLargestExponent);
  }
  [[nodiscard]] bool holds(Index feature) const {
    return std::binary_search(held.begin(), held.end(), feature);
  }

  std::vector<double> size;
  std::vector<int> excess;
  std::vector<Index> held;  // ascending
};

}  // namespace linregc
