// Newton's steps for Huber's loss. While no row crosses between the inliers and the outliers, the
// best coefficients and scale have a closed form, and each step goes there. So the method ends
// exactly, once the outliers are known.
#pragma once

#include <optional>

#include "likelihood/newton.hpp"
#include "models/robust/huber_profile.hpp"

namespace linregc {

class HuberSolver final : public StepSolver {
 public:
  // The objective's passes must be those of the profile. `tolerance` is relative to the scale.
  HuberSolver(Objective& objective, HuberProfile& profile, double tolerance, Job& job)
      : objective_(objective), profile_(profile), tolerance_(tolerance), job_(job) {}

  Point start_at(Parameters coef) override;
  bool has_converged(Point& point) override;
  Parameters step_from(Point& point) override;
  Wanted wanted_after(const Parameters& /*step*/) override { return full_curvature(); }
  void accept(const Point& from, Point& to, double length) override;

  // The step to the best point for the present outliers, among scales from `least` to `most`.
  [[nodiscard]] Parameters closed_form_step(const Point& point, double least, double most) const;
  // How far these coefficients, or a step in them, move a typical inlier's prediction.
  [[nodiscard]] double size_of(const Parameters& coef) const {
    return scaled_norm(coef, mean_squares_);
  }
  // How far rounding can move a residual.
  [[nodiscard]] double rounding_at(const Parameters& coef) const;

 private:
  [[nodiscard]] Wanted full_curvature() const;
  void factor_at(Point& point);
  [[nodiscard]] Parameters solved(const Parameters& values, const Parameters& low = {}) const;

  Objective& objective_;
  HuberProfile& profile_;
  double tolerance_;
  Job& job_;

  Hessian hessian_;
  std::optional<Factorisation> factor_;
  Precision precision_ = Precision::float64;
  std::vector<double> mean_squares_;  // of the columns, over the inliers
  double total_curvature_ = 0;
  // Outliers get this share of the curvature of iterative reweighting. They need some after a step
  // that was too long, and if the inliers leave a direction free.
  double damping_ = 0;
  double least_damping_ = 0;
};

}  // namespace linregc
