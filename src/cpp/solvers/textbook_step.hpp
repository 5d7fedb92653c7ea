// The textbook's step on the raw data: weights -= rate * gradient.
#pragma once

#include "linalg/eigenvalue.hpp"
#include "runtime/checks.hpp"
#include "solvers/descent_problem.hpp"

namespace linregc {

class TextbookStep {
 public:
  TextbookStep(const DescentProblem& problem, const GradientDescentOptions& options, double rate,
               LinearModel start)
      : problem_(problem),
        rate_(rate),
        decay_(times_two_to(options.alpha / problem.squares->weight,
                            -problem.squares->weight_exponent)),
        weights_(std::move(start)) {}

  [[nodiscard]] double rate() const { return rate_; }
  [[nodiscard]] const LinearModel& weights() const { return weights_; }

  void evaluate(Index t, DescentPoint& point) const {
    const DescentProblem& p = problem_;
    const int y_units = p.units(p.d + t);
    point.mean_residual = times_two_to(weights_.intercept[t], -y_units) - p.centre(p.d + t);
    for (Index j = 0; j < p.d; ++j) {
      point.coef[j] = times_two_to(weights_.coef[(t * p.d) + j], p.units(j) - y_units);
      point.mean_residual += point.coef[j] * p.centre(j);
    }
    point.loss = p.squares->evaluate(t, point.coef.data(), point.gradient.data()) +
                 square(point.mean_residual);
    for (Index j = 0; j < p.d && decay_ > 0; ++j) {
      point.gradient[j] +=
          times_two_to(decay_ * weights_.coef[(t * p.d) + j], -p.units(j) - y_units);
    }
  }

  void step(Index t, const DescentPoint& point) {
    const DescentProblem& p = problem_;
    if (!checked_) require_stable_rate();
    const int y_units = p.units(p.d + t);
    for (Index j = 0; j < p.d; ++j) {
      const double gradient = point.gradient[j] + (p.centre(j) * point.mean_residual);
      weights_.coef[(t * p.d) + j] -= times_two_to(rate_ * gradient, p.units(j) + y_units);
    }
    if (p.fit_intercept)
      weights_.intercept[t] -= times_two_to(rate_ * point.mean_residual, y_units);
  }

 private:
  // The loop diverges if the rate times the largest curvature, over [coef, intercept], exceeds 2.
  void require_stable_rate() {
    checked_ = true;
    const DescentProblem& p = problem_;
    int top = *std::max_element(p.squares->exponent.begin(), p.squares->exponent.begin() + p.d);
    if (p.fit_intercept) top = std::max(top, 0);
    if (decay_ > 0) top = std::max(top, safe_exponent(decay_) / 2);
    const double one = p.fit_intercept ? times_two_to(1.0, -top) : 0;
    std::vector<double> scaled(p.d);
    const double curvature = largest_eigenvalue(p.d + 1, [&](const double* v, double* out) {
      double mean = v[p.d] * one;
      for (Index j = 0; j < p.d; ++j) {
        scaled[j] = times_two_to(v[j], p.units(j) - top);
        mean += scaled[j] * p.centre(j);
      }
      p.squares->curvature(scaled.data(), out);
      for (Index j = 0; j < p.d; ++j) {
        out[j] = times_two_to(out[j] + (p.centre(j) * mean), p.units(j) - top) +
                 (times_two_to(decay_, -2 * top) * v[j]);
      }
      out[p.d] = mean * one;
    });
    const double limit = times_two_to(2 / curvature, -2 * top);
    if (rate_ <= limit) return;
    throw DivergenceError("learning_rate " + format_number(rate_) +
                          " diverges on this data; the largest stable rate is " +
                          format_number(limit, 3) + ". Use a smaller one, or the automatic rate");
  }

  const DescentProblem& problem_;
  double rate_;
  double decay_;  // alpha / sum(w)
  LinearModel weights_;
  bool checked_ = false;
};

}  // namespace linregc
