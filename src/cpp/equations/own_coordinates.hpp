// Beside a large factor, each level has a coordinate of its own, and a row has at most one of
// those. The other coordinates are "shared".
#pragma once

#include "data/level_range.hpp"
#include "linalg/matrix.hpp"

namespace linregc {

// Each level's products with the shared coordinates, and with itself. Those of two levels are not
// kept.
struct OwnProducts {
  OwnProducts() = default;
  OwnProducts(Index levels, Index shared) : cross(levels, shared), squares(levels) {}

  [[nodiscard]] bool is_empty() const { return squares.empty(); }
  // Adds a multiple of the products of one vector.
  void add(double multiplier, OwnValue own, const double* shared) {
    if (own.level < 0) return;
    add_multiple(multiplier * own.value, shared, cross.cols(), cross[own.level]);
    squares[own.level] += multiplier * square(own.value);
  }

  Matrix<double> cross;
  std::vector<double> squares;
};

}  // namespace linregc
