// Solves each step with a Cholesky factor of the whole Hessian. The factor is renewed only once the
// predictors have moved, and BFGS corrects it in between.
//
// The bound: if no margin has changed by more than m since the factor was made, each row's
// curvature is within a factor exp(4 m) of what it was. So is the Hessian, and the optimum then
// lies within (exp(4 m) - 1) |step| of the end of the factor's step.
#pragma once

#include <optional>

#include "likelihood/bfgs.hpp"
#include "likelihood/newton.hpp"

namespace linregc {

class FactoredSolver final : public StepSolver {
 public:
  // A new factor costs `factor_cost` passes. `tolerance` is relative, in the scaled norm.
  FactoredSolver(Objective& objective, double factor_cost, double tolerance, Job& job);

  Point start_at(Parameters coef) override;
  bool has_converged(Point& point) override;
  Parameters step_from(Point& point) override;
  Wanted wanted_after(const Parameters& step) override;
  void accept(const Point& from, Point& to, double length) override;
  bool has_separated(const Point& point) override;

 private:
  [[nodiscard]] Wanted full_curvature() const;
  // Factors the point's Hessian, for which it evaluates the point again if it must.
  void factor_hessian(Point& point);
  // The same in the precision that it needs, and starts to measure the drift afresh.
  void renew(Point& point);
  void set_mean_squares(const Point& point);
  void solve(Parameters& values, const Parameters& low) const;
  [[nodiscard]] Parameters newton_step(const Point& point) const;
  [[nodiscard]] double scale_of(const Point& point) const;

  Objective& objective_;
  double factor_cost_;
  double tolerance_;
  Job& job_;

  // The factor, and what was found when it was made.
  Hessian hessian_;
  std::optional<Factorisation> factor_;
  std::vector<Index> places_;  // of its basis, among the parameters
  Precision precision_ = Precision::float64;
  bool has_lost_rank_ = false;
  double solve_error_ = 0;  // relative
  double total_curvature_ = 0;
  std::vector<double> mean_squares_;
  // A row on the wrong side has a gradient but next to no curvature, and so can ask for any step.
  // After a step that was too long, the next Hessians raise its probability to this floor.
  double floor_ = 0;
  bool is_damped_ = false;

  // What has happened since.
  Bfgs corrections_;
  Index moves_ = 0;
  double typical_drift_ = 0;  // of the predictors
  double largest_drift_ = 0;  // of the margins

  Index steps_ = 0;
  Index stalls_ = 0;         // steps in a row that were tiny, yet no smaller than the one before
  double size_ = kInfinity;  // of the last step, relative to the coefficients
  double last_size_ = kInfinity;
  double decrement_ = 0;
  Movement movement_;  // of the last move, if that was a whole step
};

}  // namespace linregc
