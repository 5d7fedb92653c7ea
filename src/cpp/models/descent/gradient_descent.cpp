// Gradient descent: step against the gradient of the mean squared error until it is small. Without
// a learning rate, nesterov.cpp does the same on standardised columns, with momentum.
#include "linregc/gradient_descent.hpp"

#include "data/checks.hpp"
#include "models/common/iteration.hpp"
#include "models/descent/nesterov.hpp"

namespace linregc {
namespace {

GradientDescentFit descend(const DescentProblem& problem, LinearModel weights, double rate,
                           Epochs& epochs, bool may_diverge) {
  LinearModel gradient = weights;
  while (true) {
    // With r = X * coef + intercept - y: mean(r * x) for each coef, and mean(r) for the intercept.
    for (Index t = 0; t < problem.targets; ++t)
      problem.evaluate(weights, t, epochs.points[t], gradient);
    if (epochs.record_and_should_stop([&] { return weights; })) return epochs.finish(weights, rate);
    if (epochs.count() == 1 && !may_diverge) problem.require_stable(rate);

    for (Index j = 0; j < length(weights.coef); ++j) weights.coef[j] -= rate * gradient.coef[j];
    for (Index t = 0; t < problem.targets; ++t)
      weights.intercept[t] -= rate * gradient.intercept[t];
  }
}

// Takes the first steps of a descent that diverges, until its error overflows.
History first_epochs(DescentProblem& problem, const LinearModel& start, double rate, Job& job) {
  constexpr Index kEpochs = 10;
  GradientDescentOptions options;
  options.max_epochs = kEpochs;
  options.tol = 0;
  options.history = true;
  Epochs epochs(problem, options, job);
  History history = descend(problem, start, rate, epochs, /*may_diverge=*/true).history;
  const std::vector<double>& errors = history.in_sample_error;
  Index rows = 1;
  while (rows < length(errors) && std::isfinite(errors[rows])) ++rows;
  history.in_sample_error.resize(rows);
  history.steps.coef.resize(rows * length(start.coef));
  history.steps.intercept.resize(rows * length(start.intercept));
  return history;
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
  Epochs epochs(problem, options, job);
  GradientDescentFit fit;
  try {
    fit = rate ? descend(problem, start, *rate, epochs, /*may_diverge=*/false)
               : descend_with_momentum(problem, start, epochs);
  } catch (const DivergenceError& error) {
    if (!rate) throw;
    throw DivergedDescent(error, first_epochs(problem, start, *rate, job));
  }
  require_representable(fit, X);
  fit.n_samples = problem.loss->rows;
  if (fit.stop_reason == StopReason::max_epochs) {
    fit.warn(WarningKind::convergence,
             "gradient descent did not converge in " + std::to_string(fit.n_epochs) +
                 " epochs; raise max_epochs, or use " +
                 (rate ? "the automatic learning_rate" : "least_squares"));
  }
  job.finish();
  return fit;
}

}  // namespace linregc
