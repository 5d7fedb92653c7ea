// What gradient descent minimises: the squared loss and the ridge penalty.
#pragma once

#include <optional>

#include "equations/penalty.hpp"
#include "linregc/gradient_descent.hpp"
#include "moments/squared_loss.hpp"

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
  DescentProblem(const Dataset& data, const GradientDescentOptions& options, Job& job);

  [[nodiscard]] const Scaling& scaling() const { return loss->scaling; }

  // For the textbook's step: a target's point at `weights`, and the gradient there of half the mean
  // squared error and the penalty. Both `weights` and `gradient` are in the caller's units.
  void evaluate(const LinearModel& weights, Index t, DescentPoint& point,
                LinearModel& gradient) const;
  // Throws DivergenceError if the rate times the largest curvature exceeds 2.
  void require_stable(double rate) const;

  [[nodiscard]] double centre(Index col) const { return loss->centre[col].hi; }

  // The intercept at which these coefficients leave no mean residual.
  [[nodiscard]] double centring_intercept(Index target, const std::vector<double>& coef) const;

  // The step that would reach the minimum if the centred columns were uncorrelated. Returns the
  // length of the gradient in those standardised units.
  double standardise(const DescentPoint& point, std::vector<double>& step) const;

  // standardise() also undoes the correlation that centring gives a large factor's levels. This
  // multiplies v, in standardised units, by the square root of that correction.
  void decorrelate_levels(double* v) const;

  // A small gradient proves little where columns are nearly dependent. This compares the objective
  // with its minimum, which one least-squares fit finds.
  [[nodiscard]] bool is_at_minimum(Index target, const DescentPoint& point);

  // What a constant among the columns may add to the standardised curvature.
  [[nodiscard]] double extra_curvature() const;

  Index d;
  Index targets;
  bool fit_intercept;
  std::unique_ptr<SquaredLoss> loss;
  Penalty penalty;
  std::vector<double> penalty_slope;           // the penalty's gradient for a coefficient of 1
  std::vector<double> inverse_root_curvature;  // 0 for a column that has no curvature

 private:
  const LeastSquaresFit& best();
  void find_constant();
  void correlate_levels();
  // The standardised gradient's product with u, and the step that such a product calls for.
  [[nodiscard]] double along_level_means(const std::vector<double>& gradient) const;
  double add_step_of_all_levels(double along, std::vector<double>& step) const;

  const Dataset& data_;
  const GradientDescentOptions& options_;
  Job& job_;
  double decay_;  // alpha / sum(w)
  // Without an intercept: the combination of columns that is 1 in every row, or zeros; whether it
  // is so only to within rounding; the curvature along it; and the divisor in Sherman and
  // Morrison's formula.
  std::vector<double> constant_;
  bool constant_varies_ = false;
  double constant_curvature_ = 0;
  double stiffness_ = 1;
  // With a large factor, the centred levels' standardised curvature is I - u u^T. These
  // are u, which is empty otherwise, and 1 - u^T u.
  std::vector<double> level_means_;
  double base_share_ = 1;
  std::optional<LeastSquaresFit> best_;
};

}  // namespace linregc
