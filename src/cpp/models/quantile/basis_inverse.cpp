#include "models/quantile/basis_inverse.hpp"

namespace linregc {
namespace {

constexpr Index kEdgeRowsPerCheckpoint = 256;

DD difference_or_zero(DD a, DD b) {
  const DD difference = a - b;
  return std::abs(difference.hi) > kExactNoise * std::abs(a.hi) ? difference : DD{};
}

}  // namespace

BasisInverse::BasisInverse(const std::vector<double>& sizes)
    : sizes_(sizes), width_(length(sizes)), edges_(width_, width_), lengths_(width_, 1.0) {
  for (Index k = 0; k < width_; ++k) edges_[k][k] = DD{1 / sizes[k]};
}

std::vector<DD> BasisInverse::edge(Index slot) const {
  std::vector<DD> column(width_);
  for (Index k = 0; k < width_; ++k) column[k] = edges_[k][slot];
  return column;
}

std::vector<DD> BasisInverse::along_edges(const std::vector<DD>& v) const {
  std::vector<DD> products(width_);
  for (Index k = 0; k < width_; ++k) {
    if (v[k].hi != 0) add_multiple(v[k], edges_[k], width_, products.data());
  }
  return products;
}

std::vector<DD> BasisInverse::solve(const std::vector<DD>& values, Job& job) const {
  std::vector<DD> coef(width_);
  for (Index k = 0; k < width_; ++k) {
    double terms = 0;
    for (Index j = 0; j < width_; ++j) terms += std::abs(edges_[k][j].hi * values[j].hi);
    const DD sum = dot(edges_[k], values.data(), width_);
    if (std::abs(sum.hi) > kExactNoise * terms) coef[k] = sum;
    if ((k + 1) % kEdgeRowsPerCheckpoint == 0) job.checkpoint();
  }
  return coef;
}

void BasisInverse::replace(Index slot, const std::vector<DD>& row, std::vector<DD>& products,
                           Job& job) {
  const std::vector<DD> moves = along_edges(row);
  double terms = 0;
  for (Index k = 0; k < width_; ++k) terms = std::max(terms, std::abs(row[k].hi) / sizes_[k]);
  std::vector<Index> others;  // the slots whose edges move the new row
  for (Index j = 0; j < width_; ++j) {
    if (j != slot && std::abs(moves[j].hi) > kExactNoise * std::min(1.0, terms * lengths_[j]))
      others.push_back(j);
  }

  const DD reciprocal = DD{1} / moves[slot];
  products[slot] = products[slot] * reciprocal;
  lengths_[slot] *= std::abs(reciprocal.hi);
  for (const Index j : others) {
    products[j] -= moves[j] * products[slot];
    lengths_[j] = 0;
  }
  for (Index k = 0; k < width_; ++k) {
    DD* entries = edges_[k];
    if (entries[slot].hi != 0) {
      entries[slot] = entries[slot] * reciprocal;
      for (const Index j : others)
        entries[j] = difference_or_zero(entries[j], moves[j] * entries[slot]);
    }
    for (const Index j : others) lengths_[j] += square(entries[j].hi * sizes_[k]);
    if ((k + 1) % kEdgeRowsPerCheckpoint == 0) job.checkpoint();
  }
  for (const Index j : others) lengths_[j] = std::sqrt(lengths_[j]);
}

}  // namespace linregc
