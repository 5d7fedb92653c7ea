// What both kinds of descent do at each epoch besides stepping: keep the history, and know when to
// stop.
#pragma once

#include "models/common/iteration.hpp"
#include "models/descent/problem.hpp"

namespace linregc {

class Epochs {
 public:
  Epochs(DescentProblem& problem, const GradientDescentOptions& options, Job& job)
      : problem_(problem),
        options_(options),
        job_(job),
        step_(problem.d),
        between_checks_(1 + (100'000 / (problem.targets * (10 + (problem.d * problem.d))))) {
    points.assign(problem.targets, {step_, 0, 0, step_});
    for (Index t = 0; t < problem.targets; ++t) {
      problem.loss->evaluate(t, points[t].coef.data(), points[t].gradient.data());
      first_size_.push_back(problem.standardise(points[t], step_));
    }
  }

  // Call it once `points` describe the weights that weights() gives. False counts one more epoch.
  template <class Weights>
  bool record_and_should_stop(const Weights& weights) {
    bool converged = options_.tol > 0;
    fit_.in_sample_error = 0;
    for (Index t = 0; t < problem_.targets; ++t) {
      fit_.in_sample_error += problem_.scaling().square_to_caller(points[t].loss, problem_.d + t) /
                              real(problem_.targets);
      // Where the gradient at zero vanishes, as for a constant y, that at the start stands in.
      if (count() == 0 && first_size_[t] == 0)
        first_size_[t] = problem_.standardise(points[t], step_);
      converged =
          converged && problem_.standardise(points[t], step_) <= options_.tol * first_size_[t];
    }
    for (Index t = 0; t < problem_.targets && converged; ++t)
      converged = problem_.is_at_minimum(t, points[t]);
    if (options_.history) {
      append_step(fit_.history.steps, weights());
      fit_.history.in_sample_error.push_back(fit_.in_sample_error);
    }
    const bool low_enough = fit_.in_sample_error < options_.loss_threshold;
    fit_.stop_reason = converged ? StopReason::converged : StopReason::max_epochs;
    if (low_enough) fit_.stop_reason = StopReason::loss_threshold;
    if (low_enough || converged || count() == options_.max_epochs) return true;
    if (++fit_.n_epochs >= next_check_) {
      next_check_ += between_checks_;
      job_.set_steps(count(), options_.max_epochs);
      job_.checkpoint();
    }
    return false;
  }

  [[nodiscard]] Index count() const { return fit_.n_epochs; }

  GradientDescentFit finish(LinearModel weights, double rate) {
    static_cast<LinearModel&>(fit_) = std::move(weights);
    fit_.learning_rate = rate;
    return std::move(fit_);
  }

  std::vector<DescentPoint> points;  // one for each target

 private:
  DescentProblem& problem_;
  const GradientDescentOptions& options_;
  Job& job_;
  std::vector<double> step_;
  std::vector<double> first_size_;  // of the standardised gradient
  Index between_checks_;
  Index next_check_ = 0;
  GradientDescentFit fit_;
};

}  // namespace linregc
