// Regression by full-batch gradient descent.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "linregc/least_squares.hpp"

namespace linregc {

struct GradientDescentOptions : RegressionOptions {
  // With a rate, the textbook loop on the raw data: for r = X * coef + intercept - y,
  //   coef -= rate * (mean(r * x) + alpha * coef / sum(w)),   intercept -= rate * mean(r).
  // Without one, descent with momentum on standardised columns, at a rate taken from the data.
  std::optional<double> learning_rate;
  Index max_epochs = 100'000;
  // Converged when the standardised gradient has fallen to this share of its size at coef = 0, with
  // the intercept at the mean of y, and the objective is within 100 times this share of its
  // minimum. 0 turns the test off.
  double tol = 1e-10;
  // Stops as soon as mean(r^2) is below this.
  double loss_threshold = 0;
  LinearModel init;  // zeros if empty
  bool history = false;
};

enum class StopReason : std::uint8_t { converged, loss_threshold, max_epochs };

struct GradientDescentFit : LinearModel, Warnings {
  double in_sample_error = 0;  // the weighted mean of r^2, over rows and targets
  Index n_samples = 0;         // rows of positive weight
  Index n_epochs = 0;          // updates made
  StopReason stop_reason = StopReason::converged;
  double learning_rate = 0;  // as given, or as chosen for the standardised columns
  History history;
};

// A DivergenceError with the start and the first ten epochs, or as many of them as are finite.
class LINREGC_API DivergedDescent : public DivergenceError {
 public:
  DivergedDescent(const DivergenceError& error, History first_epochs)
      : DivergenceError(error), history_(std::make_shared<History>(std::move(first_epochs))) {}
  [[nodiscard]] const History& history() const { return *history_; }

 private:
  std::shared_ptr<const History> history_;  // so that copying the error cannot throw
};

// Throws DivergedDescent, which names the largest stable rate, for a rate above it.
LINREGC_API GradientDescentFit gradient_descent(const MatrixView& X, const MatrixView& y,
                                                const GradientDescentOptions& options = {});

}  // namespace linregc
