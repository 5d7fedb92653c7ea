// What gradient descent minimises: the squared loss and the ridge penalty.
#pragma once

#include "linalg/penalty.hpp"
#include "linalg/squared_loss.hpp"
#include "linregc/gradient_descent.hpp"

namespace linregc {

// One target's weights, and the loss and gradient there, all in the units of the SquaredLoss.
struct DescentPoint {
  std::vector<double> coef;
  double mean_residual = 0;  // which is the gradient for the intercept
  double loss = 0;
  std::vector<double> gradient;  // of the centred columns, with the penalty
};

class DescentProblem {
 public:
  DescentProblem(const Dataset& data, const GradientDescentOptions& options, Job& job)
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

  [[nodiscard]] double standardised_size(const DescentPoint& point) const {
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

}  // namespace linregc
