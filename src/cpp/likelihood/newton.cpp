// Newton's method. With h for the rows' curvatures and r for their residuals, each step solves
//   (X^T diag(h) X + alpha I) step = X^T r - alpha coef.
#include "likelihood/newton.hpp"

namespace linregc {
namespace {

Parameters moved(Parameters coef, const Parameters& step, double length) {
  add_multiple(length, step.data(), linregc::length(step), coef.data());
  return coef;
}

// The minimum of the parabola that falls at `rate` at first, and has risen by `rise` at `length`.
double shorter_length(double length, double rate, double rise) {
  constexpr double kMostShrinkage = 0.02;
  const double share = rate * length / (2 * (rise + (rate * length)));
  return length * (share > kMostShrinkage ? std::min(share, 0.5) : kMostShrinkage);
}

}  // namespace

NewtonResult newton(Objective& objective, StepSolver& solver, Point point, Index max_steps,
                    Job& job) {
  constexpr Index kUsualSteps = 12;
  for (Index steps = 1; steps <= max_steps; ++steps) {
    job.set_steps(steps, std::max(steps + 1, kUsualSteps));
    job.checkpoint();
    if (objective.watch) objective.watch(point);
    if (solver.has_converged(point)) return {std::move(point), Outcome::converged, steps};
    if (solver.gives_up()) return {std::move(point), Outcome::unfinished, steps};
    const Parameters step = solver.step_from(point);

    // Take the step, and shorten it while the objective rises.
    double length = 1;
    Point next = objective.at(moved(point.coef, step, 1), solver.wanted_after(step));
    const double rounding = kLossAccuracy * (std::abs(point.objective) + point.sums.loss_size);
    while (!(next.objective <= point.objective + rounding)) {
      const double rate = dot(step, point.sums.descent);
      length = shorter_length(length, rate, next.objective - point.objective);
      if (length < square(kEpsilon)) return {std::move(point), Outcome::unfinished, steps};
      next = objective.at(moved(point.coef, step, length));
    }
    solver.accept(point, next, length);
    point = std::move(next);
    if (solver.has_separated(point)) return {std::move(point), Outcome::separated, steps};
  }
  return {std::move(point), Outcome::unfinished, max_steps};
}

double scaled_norm(const Parameters& values, const std::vector<double>& mean_squares) {
  const Index width = length(mean_squares);
  std::vector<double> scaled(width);
  double squares = 0;
  for (Index first = 0; first < length(values); first += width) {
    for (Index j = 0; j < width; ++j) scaled[j] = values[first + j] * mean_squares[j];
    squares += dot(scaled.data(), &values[first], width);
  }
  return std::sqrt(squares);
}

double size_of_coefficients(const Parameters& coef, std::vector<double> mean_squares) {
  mean_squares[0] = 0;
  return scaled_norm(coef, mean_squares) + kSmallestPredictor;
}

}  // namespace linregc
