#include "linalg/refined_solver.hpp"

#include <utility>

namespace linregc {

RefinedSolver::RefinedSolver(const SymmetricMatrix& A, std::vector<double> diagonal, Job& job)
    : matrix_(A), diagonal_(std::move(diagonal)), job_(job) {
  for (Index j = 0; j < length(diagonal_); ++j)
    test_.norm.push_back(std::sqrt(std::max(0.0, A.diagonal(j).hi + diagonal_[j])));
  test_.rounding.resize(diagonal_.size());
  factor(Precision::float64);
}

void RefinedSolver::factor(Precision precision) {
  precision_ = precision;
  test_.tolerance = precision == Precision::float64 ? kFloat64RankOnlyTolerance : kSearchTolerance;
  factor_.emplace(matrix_, test_, precision, job_, diagonal_, Cholesky::Inverse::unwanted);
}

std::optional<std::vector<DD>> RefinedSolver::solve(const std::vector<DD>& right_side) {
  std::vector<DD> x;
  while (!factor_.value().dependent.empty() || !refine(right_side, x)) {
    if (precision_ == Precision::double_double) return {};
    factor(Precision::double_double);
  }
  return x;
}

// Returns false if it converges too slowly with this factor.
bool RefinedSolver::refine(const std::vector<DD>& right_side, std::vector<DD>& x) const {
  const Cholesky& factor = factor_.value();
  const Index size = length(diagonal_);
  const auto solve = [&](std::vector<DD>& values) {
    std::vector<DD> in_order(size);
    for (Index k = 0; k < size; ++k) in_order[k] = values[factor.basis[k]];
    factor.solve(in_order.data());
    for (Index k = 0; k < size; ++k) values[factor.basis[k]] = in_order[k];
  };
  if (precision_ == Precision::float64)
    return refine_solution({matrix_, diagonal_, 0}, test_.norm, solve, right_side, x);
  x = right_side;
  solve(x);
  return std::all_of(x.begin(), x.end(), [](DD entry) { return std::isfinite(entry.hi); });
}

bool refine_solution(const PenalisedSystem& system, const std::vector<double>& norm,
                     const std::function<void(std::vector<DD>&)>& solve,
                     const std::vector<DD>& right_side, std::vector<DD>& x) {
  constexpr double kSlowestShrinkage = 0.01;
  const Index size = length(right_side);
  x.assign(size, DD{});
  std::vector<DD> step = right_side;
  double previous_change = 0;
  double first_change = 0;  // the first change, which is about the size of x
  while (true) {
    solve(step);
    double change = 0;
    DD sum{};
    for (Index j = 0; j < size; ++j) {
      if (!std::isfinite(step[j].hi)) return false;
      sum += x[j] += step[j];
      change = std::max(change, std::abs(step[j].hi) * norm[j]);
    }
    if (change == 0) return true;
    if (previous_change == 0) {
      first_change = change;
    } else if (!(change <= kSlowestShrinkage * previous_change)) {
      return false;
    } else if (change * (change / previous_change) <= kFullAccuracy / 10 * first_change) {
      return true;  // errors shrink geometrically, so that is the size of the next step
    }
    previous_change = change;
    system.A.multiply(x.data(), size, step.data());
    const DD common = DD{system.constant} * sum;
    for (Index j = 0; j < size; ++j)
      step[j] = right_side[j] - step[j] - (DD{system.diagonal[j]} * x[j]) - common;
  }
}

}  // namespace linregc
