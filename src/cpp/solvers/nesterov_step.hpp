// The step that needs no learning rate.
#pragma once

#include "linalg/eigenvalue.hpp"
#include "solvers/descent_problem.hpp"
#include "solvers/least_squares.hpp"

namespace linregc {

// Nesterov's method on columns scaled to unit curvature. Its momentum starts again whenever it
// points uphill, which adapts it to the data's conditioning with nothing to tune.
class NesterovStep {
 public:
  NesterovStep(const DescentProblem& problem, const LinearModel& start)
      : problem_(problem), start_(start), scale_(problem.standardiser), step_(problem.d) {
    const DescentProblem& p = problem;
    std::vector<double> scaled(p.d);
    const double curvature = largest_eigenvalue(p.d, [&](const double* v, double* out) {
      for (Index j = 0; j < p.d; ++j) scaled[j] = v[j] * scale_[j];
      p.squares->curvature(scaled.data(), out);
      for (Index j = 0; j < p.d; ++j) out[j] = (out[j] + (p.pull[j] * scaled[j])) * scale_[j];
    });
    rate_ = 1 / (std::max(curvature, 1.0) + p.extra_curvature());
    for (Index t = 0; t < p.targets; ++t) {
      std::vector<double> coef(p.d);
      for (Index j = 0; j < p.d; ++j)
        coef[j] = times_two_to(start.coef[(t * p.d) + j], -to_caller(t, j));
      states_.push_back({coef, coef});
    }
  }

  [[nodiscard]] double rate() const { return rate_; }

  [[nodiscard]] LinearModel weights() const {
    const DescentProblem& p = problem_;
    LinearModel weights = start_;
    for (Index t = 0; t < p.targets && states_[t].moved; ++t) {
      const std::vector<double>& coef = states_[t].ahead;
      for (Index j = 0; j < p.d; ++j) {
        const double part = std::abs(times_two_to(coef[j], -p.penalty.excess[j]));
        weights.coef[(t * p.d) + j] =
            in_range(coef[j], to_caller(t, j),
                     part * p.squares->deviation[j] > 1e-6 * p.squares->deviation[p.d + t]);
      }
      if (p.fit_intercept)
        weights.intercept[t] = times_two_to(p.centring_intercept(t, coef), p.units(p.d + t));
    }
    return weights;
  }

  void evaluate(Index t, DescentPoint& point) const {
    const DescentProblem& p = problem_;
    const State& state = states_[t];
    // Centring sets the intercept apart from the rest, so the first step puts it right for good.
    point.coef = state.ahead;
    point.mean_residual = state.moved && p.fit_intercept
                              ? 0
                              : times_two_to(start_.intercept[t], -p.units(p.d + t)) -
                                    p.centring_intercept(t, state.ahead);
    point.loss = p.squares->evaluate(t, state.ahead.data(), point.gradient.data()) +
                 square(point.mean_residual);
    for (Index j = 0; j < p.d; ++j) point.gradient[j] += p.pull[j] * state.ahead[j];
  }

  void step(Index t, const DescentPoint& point) {
    State& state = states_[t];
    problem_.standardise(point, step_);
    double uphill = 0;
    double mean_change = 0;
    for (Index j = 0; j < problem_.d; ++j) {
      state.ahead[j] -= rate_ * step_[j];
      uphill += point.gradient[j] * (state.ahead[j] - state.behind[j]);
      mean_change += problem_.centre(j) * (state.ahead[j] - state.behind[j]);
    }
    if (!problem_.fit_intercept) uphill += point.mean_residual * mean_change;
    if (uphill > 0) state.run = 0;
    const double momentum = real(state.run) / real(state.run + 3);
    for (Index j = 0; j < problem_.d; ++j) {
      const double reached = state.ahead[j];
      state.ahead[j] += momentum * (reached - state.behind[j]);
      state.behind[j] = reached;
    }
    ++state.run;
    state.moved = true;
  }

 private:
  struct State {
    std::vector<double> ahead;   // the weights, where the gradient is taken
    std::vector<double> behind;  // the same before momentum was added
    Index run = 0;
    bool moved = false;
  };

  [[nodiscard]] int to_caller(Index t, Index j) const {
    return problem_.units(problem_.d + t) - problem_.units(j) - problem_.penalty.excess[j];
  }

  const DescentProblem& problem_;
  LinearModel start_;
  const std::vector<double>& scale_;
  std::vector<double> step_;
  double rate_ = 1;
  std::vector<State> states_;
};

}  // namespace linregc
