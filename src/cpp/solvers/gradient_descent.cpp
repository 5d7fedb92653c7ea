// Gradient descent: the textbook's step on the raw data, or Nesterov's on standardised columns.
#include "linregc/gradient_descent.hpp"

#include "runtime/checks.hpp"
#include "solvers/iteration.hpp"
#include "solvers/nesterov_step.hpp"
#include "solvers/textbook_step.hpp"

namespace linregc {
namespace {

template <class Method>
GradientDescentFit descend(DescentProblem& problem, Method method,
                           const GradientDescentOptions& options, Job& job) {
  const std::vector<double> zeros(problem.d);
  std::vector<DescentPoint> points(problem.targets, {zeros, 0, 0, zeros});
  std::vector<double> small_enough(problem.targets);
  std::vector<double> step(problem.d);
  for (Index t = 0; t < problem.targets; ++t) {
    problem.squares->evaluate(t, zeros.data(), points[t].gradient.data());
    // Where the gradient at zero vanishes, as for a constant y, that at the start stands in.
    if (problem.standardise(points[t], step) == 0) method.evaluate(t, points[t]);
    small_enough[t] = options.tol * problem.standardise(points[t], step);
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
      converged = converged && problem.standardise(points[t], step) <= small_enough[t];
    }
    for (Index t = 0; t < problem.targets && converged; ++t)
      converged = problem.is_at_minimum(t, points[t]);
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
  DescentProblem problem(data, options, job);
  LinearModel start = options.init;
  start.coef.resize(X.cols * y.cols);
  start.intercept.resize(y.cols);
  GradientDescentFit fit =
      rate ? descend(problem, TextbookStep(problem, options, *rate, start), options, job)
           : descend(problem, NesterovStep(problem, start), options, job);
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
