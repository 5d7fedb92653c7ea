// The choice among several minima. Each rule is a linear programme on the minima that are left.
#include "models/quantile/simplex.hpp"

namespace linregc {
namespace {

constexpr Index kRulesOnPredictions = 2;

// The mean prediction, its covariance with y, and then each coefficient. The first two do not
// depend on how the model's columns are written.
TieBreak tie_break(const QuantileProblem& problem, Index number) {
  const Moments& moments = problem.moments;
  TieBreak rule{std::vector<DD>(problem.width()), 1};
  if (number >= kRulesOnPredictions) {
    const Index k = number - kRulesOnPredictions;
    rule.gradient[k] = DD{problem.sizes[k]};
    return rule;
  }
  for (Index k = 0; k < problem.width(); ++k) {
    const Index col = problem.columns[k] - 1;
    if (number == 0) {
      rule.gradient[k] = col < 0 ? DD{1} : moments.mean(col) - DD{problem.scaling.shift[col]};
    } else if (col >= 0) {
      rule.gradient[k] = moments.product(col, moments.features, true) / moments.weight;
    }
  }
  if (number == 1) rule.unit = moments.deviation(moments.features);
  return rule;
}

}  // namespace

bool Simplex::break_ties() {
  // The side to which each slot's row may go at no cost, or 0 if it must stay.
  std::vector<int> free_side(basis_.size());
  for (Index slot = 0; slot < length(basis_); ++slot) {
    if (basis_[slot] < 0) continue;
    const int side = slope(slot, 1) < slope(slot, -1) ? 1 : -1;
    if (slope(slot, side) <= flat_slope(slot)) free_side[slot] = side;
  }
  for (Index number = 0; number < kRulesOnPredictions + problem_.width(); ++number) {
    if (std::all_of(free_side.begin(), free_side.end(), [](int side) { return side == 0; })) break;
    if (!descend_among_ties(tie_break(problem_, number), free_side)) return false;
  }
  return true;
}

// No row crosses the fit, so the loss stays as it is. Afterwards, only the edges that leave the
// rule's value as it is are free.
bool Simplex::descend_among_ties(const TieBreak& rule, std::vector<int>& free_side) {
  // A slope or a move below this share is the rounding of a 0, such as a change of units leaves.
  constexpr double kRounding = 0x1p-40;
  const auto relative_slope = [&](const std::vector<DD>& slopes, Index slot) {
    return -free_side[slot] * slopes[slot].hi / inverse_.edge_length(slot);
  };
  const double flat = kRounding * rule.unit;
  for (;;) {
    const std::vector<DD> slopes = inverse_.along_edges(rule.gradient);
    bool has_moved = false;
    for (Index slot = 0; slot < length(basis_); ++slot) {
      if (relative_slope(slopes, slot) >= -flat) continue;
      // Earlier pivots of this sweep may have changed the edge.
      const double slope_now = -free_side[slot] * dot(rule.gradient, inverse_.edge(slot)).hi;
      if (slope_now >= -flat * inverse_.edge_length(slot)) continue;
      free_side[slot] = pivot(slot, free_side[slot], 0, kRounding);
      if (free_side[slot] == 0 && has_outside_) return false;
      has_moved = true;
    }
    if (has_moved) continue;
    for (Index slot = 0; slot < length(basis_); ++slot) {
      if (relative_slope(slopes, slot) > flat) free_side[slot] = 0;
    }
    return true;
  }
}

}  // namespace linregc
