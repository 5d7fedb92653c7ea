// Newton's method for any family, and the ways to solve its steps.
#pragma once

#include "likelihood/objective.hpp"

namespace linregc {

// Solves Hessian * step = descent, exactly or roughly, and knows how far the optimum can be.
class StepSolver {
 public:
  StepSolver() = default;
  StepSolver(const StepSolver&) = delete;
  StepSolver& operator=(const StepSolver&) = delete;
  virtual ~StepSolver() = default;

  // The first point. Its objective is not finite if the rows hold a value that cannot be used.
  virtual Point start_at(Parameters coef) = 0;
  // Whether a bound shows that the optimum is reached. If so, it may add a last step to the point.
  virtual bool has_converged(Point& point) = 0;
  // It may evaluate the point again.
  virtual Parameters step_from(Point& point) = 0;
  // What the pass at the end of that whole step should sum.
  virtual Wanted wanted_after(const Parameters& step) = 0;
  // Learns from a move by `length` times the step. It may evaluate the new point again.
  virtual void accept(const Point& from, Point& to, double length) = 0;
  // Whether the move that it last accepted shows that there is no optimum.
  virtual bool has_separated(const Point& /*point*/) { return false; }
  // Whether another solver should take over.
  [[nodiscard]] virtual bool gives_up() const { return false; }
};

enum class Outcome : std::uint8_t { converged, separated, unfinished };

struct NewtonResult {
  Point point;
  Outcome outcome = Outcome::unfinished;
  Index steps = 0;
};

NewtonResult newton(Objective& objective, StepSolver& solver, Point point, Index max_steps,
                    Job& job);

// The norm in which accuracy is promised: each coefficient counts times its column's root mean
// square, under the rows' curvatures.
double scaled_norm(const Parameters& values, const std::vector<double>& mean_squares);
// What errors are relative to: that norm without the intercepts, but never next to nothing.
double size_of_coefficients(const Parameters& coef, std::vector<double> mean_squares);

// A step that changes the predictors by more than this is beyond what a quadratic can foresee.
inline double longest_step(double norm_of_coef) { return 10 + (2 * norm_of_coef); }

}  // namespace linregc
