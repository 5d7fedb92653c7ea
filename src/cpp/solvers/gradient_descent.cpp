// Gradient descent: the textbook's step on the raw data, or Nesterov's on standardised columns.
#include "linregc/gradient_descent.hpp"

#include "linalg/eigenvalue.hpp"
#include "linalg/penalty.hpp"
#include "linalg/squared_loss.hpp"
#include "runtime/checks.hpp"
#include "solvers/iteration.hpp"

namespace linregc {
namespace {

// One target's weights, and the loss and gradient there, all in the units of the SquaredLoss.
struct Point {
  std::vector<double> coef;
  double mean_residual = 0;  // which is the gradient for the intercept
  double loss = 0;
  std::vector<double> gradient;  // of the centred columns, with the penalty
};

class Problem {
 public:
  Problem(const Dataset& data, const GradientDescentOptions& options, Job& job)
      : d(data.X.cols),
        targets(data.y.cols),
        fit_intercept(options.fit_intercept),
        squares(SquaredLoss::of(data, fit_intercept, job)),
        penalty(options.alpha, squares->exponent, squares->weight_exponent, d),
        pull(d),
        standardiser(d) {
    std::vector<double> epsilon;
    for (Index j = 0; j < d; ++j) {
      pull[j] = penalty.size[j] / squares->weight;
      // A column that varies only by its rounding is constant.
      const auto varies = [&](double rounding) {
        return squares->deviation[j] > rounding * std::abs(squares->centre[j].hi);
      };
      if (!varies(stored_epsilon(data.X, j)) && epsilon.empty())
        epsilon = column_rounding(data, job);
      standardiser[j] = varies(epsilon.empty() ? 0 : epsilon[j]) ? 1 / squares->deviation[j] : 0;
    }
  }

  [[nodiscard]] int units(Index col) const { return squares->exponent[col]; }
  [[nodiscard]] double centre(Index col) const { return squares->centre[col].hi; }

  [[nodiscard]] double standardised_size(const Point& point) const {
    double sum = square(point.mean_residual);
    for (Index j = 0; j < d; ++j) sum += square(point.gradient[j] * standardiser[j]);
    return std::sqrt(sum);
  }

  // The intercept at which these coefficients leave no mean residual.
  [[nodiscard]] double centring_intercept(Index target, const std::vector<double>& coef) const {
    DD intercept = squares->centre[d + target];
    for (Index j = 0; j < d; ++j) intercept -= DD{coef[j]} * squares->centre[j];
    return intercept.hi;
  }

  Index d;
  Index targets;
  bool fit_intercept;
  std::unique_ptr<SquaredLoss> squares;
  Penalty penalty;
  std::vector<double> pull;          // the penalty's gradient for a coefficient of 1
  std::vector<double> standardiser;  // 1 / sd, or 0 for a constant column
};

class Textbook {
 public:
  Textbook(const Problem& problem, const GradientDescentOptions& options, double rate,
           LinearModel start)
      : problem_(problem),
        rate_(rate),
        decay_(times_two_to(options.alpha / problem.squares->weight,
                            -problem.squares->weight_exponent)),
        weights_(std::move(start)) {}

  [[nodiscard]] double rate() const { return rate_; }
  [[nodiscard]] const LinearModel& weights() const { return weights_; }

  void evaluate(Index t, Point& point) const {
    const Problem& p = problem_;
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

  void step(Index t, const Point& point) {
    const Problem& p = problem_;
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
    const Problem& p = problem_;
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

  const Problem& problem_;
  double rate_;
  double decay_;  // alpha / sum(w)
  LinearModel weights_;
  bool checked_ = false;
};

// Nesterov's method on columns scaled to unit curvature. Its momentum starts again whenever it
// points uphill, which adapts it to the data's conditioning with nothing to tune.
class Accelerated {
 public:
  Accelerated(const Problem& problem, const LinearModel& start)
      : problem_(problem), start_(start), scale_(problem.d) {
    const Problem& p = problem;
    for (Index j = 0; j < p.d; ++j) {
      const bool moves = p.standardiser[j] > 0 || p.pull[j] > 0;
      scale_[j] = moves ? 1 / std::sqrt(square(p.squares->deviation[j]) + p.pull[j]) : 0;
    }
    std::vector<double> scaled(p.d);
    const double curvature = largest_eigenvalue(p.d, [&](const double* v, double* out) {
      for (Index j = 0; j < p.d; ++j) scaled[j] = v[j] * scale_[j];
      p.squares->curvature(scaled.data(), out);
      for (Index j = 0; j < p.d; ++j) out[j] = (out[j] + (p.pull[j] * scaled[j])) * scale_[j];
    });
    rate_ = 1 / std::max(curvature, 1.0);
    for (Index t = 0; t < p.targets; ++t) {
      std::vector<double> coef(p.d);
      for (Index j = 0; j < p.d; ++j)
        coef[j] = times_two_to(start.coef[(t * p.d) + j], -to_caller(t, j));
      states_.push_back({coef, coef});
    }
  }

  [[nodiscard]] double rate() const { return rate_; }

  [[nodiscard]] LinearModel weights() const {
    const Problem& p = problem_;
    LinearModel weights = start_;
    for (Index t = 0; t < p.targets && states_[t].moved; ++t) {
      std::vector<double> coef = states_[t].ahead;
      for (Index j = 0; j < p.d; ++j) {
        weights.coef[(t * p.d) + j] = times_two_to(coef[j], to_caller(t, j));
        coef[j] = times_two_to(coef[j], -p.penalty.excess[j]);
      }
      weights.intercept[t] = times_two_to(p.centring_intercept(t, coef), p.units(p.d + t));
    }
    return weights;
  }

  void evaluate(Index t, Point& point) const {
    const Problem& p = problem_;
    const State& state = states_[t];
    // Centring sets the intercept apart from the rest, so the first step puts it right for good.
    point.mean_residual = state.moved ? 0
                                      : times_two_to(start_.intercept[t], -p.units(p.d + t)) -
                                            p.centring_intercept(t, state.ahead);
    point.loss = p.squares->evaluate(t, state.ahead.data(), point.gradient.data()) +
                 square(point.mean_residual);
    for (Index j = 0; j < p.d; ++j) point.gradient[j] += p.pull[j] * state.ahead[j];
  }

  void step(Index t, const Point& point) {
    State& state = states_[t];
    double uphill = 0;
    for (Index j = 0; j < problem_.d; ++j) {
      state.ahead[j] -= rate_ * square(scale_[j]) * point.gradient[j];
      uphill += point.gradient[j] * (state.ahead[j] - state.behind[j]);
    }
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

  const Problem& problem_;
  LinearModel start_;
  std::vector<double> scale_;
  double rate_ = 1;
  std::vector<State> states_;
};

template <class Method>
GradientDescentFit descend(const Problem& problem, Method method,
                           const GradientDescentOptions& options, Job& job) {
  const std::vector<double> zeros(problem.d);
  std::vector<Point> points(problem.targets, {zeros, 0, 0, zeros});
  std::vector<double> small_enough(problem.targets);
  for (Index t = 0; t < problem.targets; ++t) {
    problem.squares->evaluate(t, zeros.data(), points[t].gradient.data());
    // Where the gradient at zero vanishes, as for a constant y, that at the start stands in.
    if (problem.standardised_size(points[t]) == 0) method.evaluate(t, points[t]);
    small_enough[t] = options.tol * problem.standardised_size(points[t]);
  }

  GradientDescentFit fit;
  const Index epochs_between_checks =
      1 + (100'000 / (problem.targets * (10 + (problem.d * problem.d))));
  for (Index until_check = epochs_between_checks;; ++fit.n_epochs) {
    bool converged = options.tol > 0;
    fit.in_sample_error = 0;
    for (Index t = 0; t < problem.targets; ++t) {
      method.evaluate(t, points[t]);
      fit.in_sample_error +=
          times_two_to(points[t].loss, 2 * problem.units(problem.d + t)) / real(problem.targets);
      converged = converged && problem.standardised_size(points[t]) <= small_enough[t];
    }
    if (options.history) {
      append_step(fit.history.steps, method.weights());
      fit.history.in_sample_error.push_back(fit.in_sample_error);
    }
    const bool low_enough = fit.in_sample_error < options.loss_threshold;
    if (low_enough || converged || fit.n_epochs == options.max_epochs) {
      fit.stop_reason = converged ? StopReason::converged : StopReason::max_epochs;
      if (low_enough) fit.stop_reason = StopReason::loss_threshold;
      break;
    }
    for (Index t = 0; t < problem.targets; ++t) method.step(t, points[t]);
    if (--until_check == 0) {
      until_check = epochs_between_checks;
      job.set_steps(fit.n_epochs, options.max_epochs);
      job.checkpoint();
    }
  }
  static_cast<LinearModel&>(fit) = method.weights();
  fit.learning_rate = method.rate();
  return fit;
}

}  // namespace

GradientDescentFit gradient_descent(const MatrixView& X, const MatrixView& y,
                                    const GradientDescentOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  const std::optional<double> rate = options.learning_rate;
  if (rate)
    require_option(std::isfinite(*rate) && *rate > 0, "learning_rate", *rate, "finite and above 0");
  require_count("max_epochs", options.max_epochs);
  require_non_negative("tol", options.tol);
  require_non_negative("loss_threshold", options.loss_threshold);
  require_non_negative("alpha", options.alpha);
  require_init(options.init, X.cols, y.cols, options.fit_intercept);

  job.set_steps(0, options.max_epochs);
  const Problem problem(data, options, job);
  LinearModel start = options.init;
  start.coef.resize(X.cols * y.cols);
  start.intercept.resize(y.cols);
  GradientDescentFit fit =
      rate ? descend(problem, Textbook(problem, options, *rate, start), options, job)
           : descend(problem, Accelerated(problem, start), options, job);
  require_representable(fit, X);
  fit.n_samples = problem.squares->rows;
  if (fit.stop_reason == StopReason::max_epochs) {
    fit.warning = "gradient descent did not converge in " + std::to_string(fit.n_epochs) +
                  " epochs; raise max_epochs, or use " +
                  (rate ? "the automatic learning_rate" : "least_squares");
  }
  job.finish();
  return fit;
}

}  // namespace linregc
