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

// Iterative refinement from x = 0. Returns false if it converges too slowly with this factor.
bool RefinedSolver::refine(const std::vector<DD>& right_side, std::vector<DD>& x) const {
  // A float64 factor that gains fewer than two digits a step gives way to a double-double one.
  constexpr double kSlowestShrinkage = 0.01;
  const Index size = length(diagonal_);
  const std::vector<Index>& order = factor_.value().basis;
  x.assign(size, DD{});
  std::vector<DD> product(size);
  std::vector<DD> step(size);
  double previous_change = 0;
  double first_change = 0;  // the first change, which is about the size of x
  while (true) {
    for (Index k = 0; k < size; ++k) {
      const Index j = order[k];
      step[k] = right_side[j] - product[j] - (DD{diagonal_[j]} * x[j]);
    }
    factor_.value().solve(step.data());
    double change = 0;
    for (Index k = 0; k < size; ++k) {
      x[order[k]] += step[k];
      change = std::max(change, std::abs(step[k].hi) * test_.norm[order[k]]);
    }
    if (change == 0 || precision_ == Precision::double_double) return std::isfinite(change);
    if (previous_change == 0) {
      first_change = change;
    } else if (!(change <= kSlowestShrinkage * previous_change)) {
      return false;
    } else if (change * (change / previous_change) <= kFullAccuracy / 10 * first_change) {
      return true;  // errors shrink geometrically, so that is the size of the next step
    }
    previous_change = change;
    matrix_.multiply(x.data(), size, product.data());
  }
}

}  // namespace linregc
