#include "models/quantile/simplex.hpp"

namespace linregc {

Simplex::Simplex(const QuantileProblem& problem, const WorkingRows& rows, std::vector<DD> start,
                 const std::vector<DD>& outside, Job& job)
    : problem_(problem),
      rows_(rows),
      job_(job),
      has_outside_(!outside.empty()),
      start_(std::move(start)),
      inverse_(problem.sizes),
      basis_(problem.width(), -1),
      sides_(rows.count()) {
  std::vector<DD> gradient = outside;
  gradient.resize(problem.width());
  rows.multiply(start_, residuals_, job);
  for (Index i = 0; i < rows.count(); ++i) {
    residuals_[i] = rows.perturbed_targets[i] - residuals_[i];
    set_side(i, residuals_[i].hi > 0 ? 1 : -1, gradient);
  }
  duals_ = inverse_.along_edges(gradient);
}

double Simplex::score(Index row) const {
  if (sides_[row] == 0) return 0;
  return sides_[row] > 0 ? rows_.cost_above[row] : -rows_.cost_below[row];
}

double Simplex::slope(Index slot, int side) const {
  const Index row = basis_[slot];
  if (side > 0) return (DD{rows_.cost_above[row]} + duals_[slot]).hi;
  return (DD{rows_.cost_below[row]} - duals_[slot]).hi;
}

double Simplex::flat_slope(Index slot) const {
  // A tie must survive the rounding of q, of the weights and of a change of units.
  constexpr double kRounding = 0x1p-44;
  // Ill-conditioned columns have long edges, for which that bound would hide real slopes.
  constexpr double kMaxShareOfRow = 0x1p-30;
  const Index row = basis_[slot];
  const double terms = problem_.moments.weight.hi * inverse_.edge_length(slot);
  const double own = row < 0 ? 0 : std::min(rows_.cost_above[row], rows_.cost_below[row]);
  return (kExactNoise * terms) + std::min(kRounding * problem_.q * terms, kMaxShareOfRow * own);
}

bool Simplex::minimise() {
  // A path by way of a huge outlier costs the residuals digits. The next path starts near the end.
  constexpr int kMaxRefreshes = 32;
  if (!reach_vertex()) return false;
  for (int refreshes = 0; refreshes < kMaxRefreshes; ++refreshes) {
    if (!descend()) return false;
    if (!refresh_residuals()) break;
  }
  return true;
}

// Gives each slot a row. In a sample, a column of zeros gets none, and stays at its start.
bool Simplex::reach_vertex() {
  for (Index slot = 0; slot < length(basis_); ++slot) {
    const int side = duals_[slot].hi > 0 ? -1 : 1;
    const double descent = std::abs(duals_[slot].hi) - flat_slope(slot);
    if (pivot(slot, side, descent, 0) != 0) continue;
    if (descent <= 0 && pivot(slot, -side, descent, 0) != 0) continue;
    if (has_outside_) return false;
  }
  return true;
}

// Takes the steepest edge, until the subgradient shows that none descends.
bool Simplex::descend() {
  for (;;) {
    Index best = -1;
    double steepest = 0;
    for (Index slot = 0; slot < length(basis_); ++slot) {
      if (basis_[slot] < 0) continue;
      const double descent = -slope(slot, duals_[slot].hi > 0 ? -1 : 1);
      if (descent <= flat_slope(slot) || descent <= steepest * inverse_.edge_length(slot)) continue;
      best = slot;
      steepest = descent / inverse_.edge_length(slot);
    }
    if (best < 0) return true;
    const int side = duals_[best].hi > 0 ? -1 : 1;
    if (pivot(best, side, -slope(best, side) - flat_slope(best), 0) == 0) return false;
  }
}

// Computes the residuals afresh. Returns whether any row was on the wrong side.
bool Simplex::refresh_residuals() {
  const std::vector<DD> coef = vertex(rows_.perturbed_targets);
  const double noise = kExactNoise * problem_.size_of(coef);
  rows_.multiply(coef, residuals_, job_);
  std::vector<DD> gradient(coef.size());
  bool has_changed = false;
  for (Index i = 0; i < rows_.count(); ++i) {
    residuals_[i] = rows_.perturbed_targets[i] - residuals_[i];
    if (sides_[i] * residuals_[i].hi >= -noise) continue;
    set_side(i, -sides_[i], gradient);
    has_changed = true;
  }
  add_to_duals(gradient);
  return has_changed;
}

std::vector<DD> Simplex::vertex(const std::vector<DD>& targets) const {
  constexpr int kSolves = 2;  // the second refines away the errors that pivots left in the inverse
  const Index width = problem_.width();
  std::vector<DD> coef(width);
  std::vector<DD> predicted(rows_.count());
  std::vector<DD> missing(width);
  for (int solves = 0; solves < kSolves; ++solves) {
    if (solves > 0) rows_.multiply(coef, predicted, job_);
    for (Index slot = 0; slot < width; ++slot) {
      const Index row = basis_[slot];
      missing[slot] = row < 0 ? (start_[slot] - coef[slot]) * DD{problem_.sizes[slot]}
                              : targets[row] - predicted[row];
    }
    const std::vector<DD> correction = inverse_.solve(missing, job_);
    for (Index k = 0; k < width; ++k) coef[k] += correction[k];
  }
  return coef;
}

void Simplex::set_side(Index row, int side, std::vector<DD>& gradient) {
  if (sides_[row] != 0) rows_.add_row(row, -score(row), gradient);
  sides_[row] = side;
  if (side != 0) rows_.add_row(row, score(row), gradient);
}

void Simplex::add_to_duals(const std::vector<DD>& gradient) {
  const std::vector<DD> change = inverse_.along_edges(gradient);
  for (Index slot = 0; slot < length(duals_); ++slot) duals_[slot] += change[slot];
}

}  // namespace linregc
