// The inverse of the square matrix of the rows that a vertex interpolates, in double-double.
#pragma once

#include "models/quantile/problem.hpp"

namespace linregc {

// Each of those rows has a slot. A slot's edge is the change of the coefficients that raises its
// row's prediction by 1, and leaves the other slots' as they are. It starts as the identity. Zeros
// are kept exact and skipped, so that a factor's levels cost little.
class BasisInverse {
 public:
  // `sizes` are those of the columns, and must outlive it.
  explicit BasisInverse(const std::vector<double>& sizes);

  [[nodiscard]] std::vector<DD> edge(Index slot) const;
  // About how far an edge moves the prediction of a typical row.
  [[nodiscard]] double edge_length(Index slot) const { return lengths_[slot]; }
  // The product of a vector with each edge.
  [[nodiscard]] std::vector<DD> along_edges(const std::vector<DD>& v) const;
  // The sum of the edges, each times its slot's value. What cancels to noise is exactly 0.
  [[nodiscard]] std::vector<DD> solve(const std::vector<DD>& values, Job& job) const;

  // Puts a row in a slot. `products` came from along_edges(), and are kept up to date.
  void replace(Index slot, const std::vector<DD>& row, std::vector<DD>& products, Job& job);

 private:
  const std::vector<double>& sizes_;
  Index width_;
  Matrix<DD> edges_;  // as columns
  std::vector<double> lengths_;
};

}  // namespace linregc
