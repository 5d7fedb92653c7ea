// Logistic regression by Newton's method. With p for the probabilities, each step solves
//   (X^T diag(p (1 - p)) X + alpha I) step = X^T (y - p) - alpha coef.
#include "models/logistic/newton.hpp"

namespace linregc {

NewtonResult newton(Stepper& stepper, Point point, bool is_penalised, double tolerance,
                    Index max_steps, Job& job) {
  constexpr Index kUsualSteps = 12;
  for (Index steps = 1; steps <= max_steps; ++steps) {
    job.set_steps(steps, std::max(steps + 1, kUsualSteps));
    job.checkpoint();
    const Parameters step = stepper.step_from(point);
    if (stepper.has_converged(point, tolerance)) {
      add_multiple(DD{1}, step.data(), length(step), point.coef.data());
      return {std::move(point), Outcome::converged, steps};
    }

    // Take the step, and halve it while the objective rises.
    const bool may_diverge = !is_penalised && steps > kUsualSteps;
    Point next = stepper.moved(point, step, 1, may_diverge);
    for (double share = 0.5; !(next.objective <= point.objective * (1 + kLossAccuracy));
         share /= 2) {
      if (share < square(kEpsilon)) return {std::move(point), Outcome::out_of_steps, steps};
      next = stepper.moved(point, step, share, may_diverge);
    }
    stepper.accept(point, next);
    point = std::move(next);

    // If a step raises some rows' margins and lowers none, the loss falls along it for ever. One
    // huge x can make a step look so, but the other rows then still determine every coefficient.
    if (point.step_separates && stepper.has_free_direction(point))
      return {std::move(point), Outcome::separated, steps};
  }
  return {std::move(point), Outcome::out_of_steps, max_steps};
}

}  // namespace linregc
