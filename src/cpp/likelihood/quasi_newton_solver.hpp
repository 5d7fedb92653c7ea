// Solves each step by L-BFGS, whose first estimate is a Preconditioner. It needs a penalty, and
// never forms the Hessian.
//
// The bound: the curvature is at least alpha in every direction, so the optimum lies within
// |gradient| / alpha. Columns in large units may not get there, since their gradients cannot fall
// below their own rounding. They must then have reached that, as measured by a fresh diagonal.
#pragma once

#include "likelihood/bfgs.hpp"
#include "likelihood/newton.hpp"
#include "likelihood/preconditioner.hpp"
#include "likelihood/workload.hpp"

namespace linregc {

class QuasiNewtonSolver final : public StepSolver {
 public:
  // With a fallback, it gives up where float64's rounding keeps it from the bound.
  QuasiNewtonSolver(Objective& objective, const Workload& workload,
                    const Dependencies& dependencies, bool has_fallback, Job& job);

  // For a fit that is only a start: it ends at a step of this relative size, with no bound.
  void end_roughly_at(double size) { rough_size_ = size; }

  Point start_at(Parameters coef) override;
  bool has_converged(Point& point) override;
  Parameters step_from(Point& point) override;
  Wanted wanted_after(const Parameters& step) override;
  void accept(const Point& from, Point& to, double length) override;
  [[nodiscard]] bool gives_up() const override;

  // Whether the leading columns are too nearly dependent for the precision of the passes.
  [[nodiscard]] bool is_too_rough() const;
  // The columns of X that may be the cause.
  [[nodiscard]] std::vector<Index> suspects() const;

 private:
  // What a gradient says of the distance to the optimum.
  struct Distance {
    double bound = 0;     // |gradient| / alpha, relative to the coefficients
    double estimate = 0;  // from the least curvature that any move has met, in the scaled norm
    bool is_rounding = true;
  };
  [[nodiscard]] Distance distance_from(const Point& point, double scale) const;
  [[nodiscard]] Wanted curvature(bool with_block) const;
  [[nodiscard]] bool is_block_worth_its_cost() const;
  void renew(Point& point);
  void solve_step(const Point& point);
  void start_check(Point& point);
  void note_move();

  Objective& objective_;
  Workload workload_;
  bool has_fallback_;
  double rough_size_ = 0;
  Preconditioner preconditioner_;
  std::vector<Index> leading_;  // that the pass was asked for
  bool has_block_ = false;      // whenever the preconditioner is renewed
  Bfgs memory_;
  double multiplier_ = 1;  // of the preconditioner's inverse, to suit the last move
  Parameters step_;        // from the present point, once it has been solved

  std::vector<double> decrements_;  // of every step
  double least_curvature_ = 1;      // of any move, relative to the diagonal
  Index moves_ = 0;                 // since the preconditioner was renewed
  Index patience_;                  // the moves after which it is renewed, if they achieve little
  double typical_drift_ = 0;        // of the predictors, since then

  // For a gradient that is only rounding.
  bool is_checking_ = false;  // the diagonal is fresh, and the next step will test it
  bool is_checked_ = false;
  double best_bound_ = kInfinity;
  Index stalls_ = 0;
  bool has_stalled_ = false;
};

}  // namespace linregc
