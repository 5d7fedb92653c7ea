// Newton's steps: from a factor of the Hessian, which is renewed only while it changes, or else by
// conjugate gradients.
#pragma once

#include <optional>

#include "models/logistic/objective.hpp"

namespace linregc {

class Stepper {
 public:
  // With `mean_squares`, one for each used column, the Hessian is never formed. `weight` is the
  // rows'.
  Stepper(Objective& objective, double weight, std::vector<double> mean_squares, Job& job);

  Point start_at(Parameters coef);
  Parameters step_from(const Point& point);
  // The point a share of that step on. With `asks_separation`, see Point::step_separates.
  Point moved(const Point& from, const Parameters& step, double share, bool asks_separation);
  // Learns from a move that was kept.
  void accept(const Point& from, const Point& to);

  // Whether the optimum is within `tolerance` of the end of the last step, in the scaled norm.
  [[nodiscard]] bool has_converged(const Point& point, double tolerance) const;

  // Whether the columns' squares are far from overflowing.
  [[nodiscard]] bool is_in_range() const {
    return std::all_of(mean_squares_.begin(), mean_squares_.end(),
                       [](double x) { return x < kMaxSquare; });
  }
  // Whether the rows that are not all but certain leave some direction free.
  bool has_free_direction(const Point& point);

 private:
  Point with_new_factor(const Parameters& coef, const Parameters* step);
  [[nodiscard]] Parameters solved(Parameters right_side) const;
  Parameters solved_iteratively(const Point& point);
  [[nodiscard]] double scaled_norm(const Parameters& values) const;

  Objective& objective_;
  double weight_;
  bool is_iterative_;
  std::vector<double> mean_squares_;
  Job& job_;
  Precision precision_ = Precision::float64;
  // A row on the wrong side has a gradient but next to no curvature, and so can ask for any step.
  // After a step that was too long, the Hessian counts its probability as at least this.
  double damping_ = 0;
  bool is_damped_ = false;
  std::optional<Cholesky> factor_;
  double curvature_ = 0;  // of all the rows together, when it was made
  // The moves since then and what each did to the gradient, by which BFGS corrects the factor.
  std::vector<std::pair<Parameters, Parameters>> moves_;
  double moved_ = 0;  // since then, as a typical row's change of score
  Index steps_ = 0;
  Index factors_ = 0;
  double size_ = 0;  // of the last step and of the one before it, in the scaled norm
  double last_size_ = 0;
  double decrement_ = 0;
};

}  // namespace linregc
