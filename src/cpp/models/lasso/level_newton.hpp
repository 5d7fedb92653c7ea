// The problem of active_set.hpp, for moments with a large factor, in time linear in its levels.
//
// Given the other coefficients and the intercept, each level's coefficient is a soft threshold. So
// the levels drop out, and leave a convex, piecewise quadratic function of the others. Newton's
// method minimises it: the active set solves the present piece's small lasso, and an exact line
// search goes towards that solution through any number of pieces. All is in double-double.
#pragma once

#include "models/lasso/reduced_hessian.hpp"

namespace linregc {

class LevelNewton {
 public:
  // `y` is the target's column. The features that are `left_out` keep a coefficient of 0.
  LevelNewton(const Moments& moments, Index y, bool fit_intercept, bool positive,
              const std::vector<Index>& left_out, Job& job);

  // Optional, before the first solve.
  void start_from(const std::vector<double>& coef);
  // Goes on from the last solution. False if the optimality conditions could not be met.
  bool solve(const std::vector<double>& l1, const std::vector<double>& l2);

  [[nodiscard]] const std::vector<DD>& coef() const { return coef_; }
  // The fall in the sum of squares, and the norm of the terms that the residual is made of.
  [[nodiscard]] DD explained() const;
  [[nodiscard]] double size() const { return size_; }

 private:
  struct Level {
    DD with_target{};
    DD partial{};     // its product with the residual of all but the levels
    DD reciprocal{};  // of its squares plus its l2 penalty
    double norm = 0;  // about 0; it is 0 if the level is left out
    double l1 = 0;
    int sign = 0;  // of its coefficient
  };
  // Values for the other features, by their places, and for the intercept at their centres.
  struct Point {
    std::vector<DD> others;
    DD intercept{};
  };
  // Another column that is `ratio` times a level's.
  struct Copy {
    Index col;
    Index level_col;
    DD ratio;
  };

  struct Line;
  // A flat step is along a combination of columns that the rank rule calls dependent.
  enum class Step : std::uint8_t { failed, flat, curved };

  void find_copies();
  void set_penalties(const std::vector<double>& l1, const std::vector<double>& l2);
  [[nodiscard]] int sign_at(const Level& level, DD partial) const;
  [[nodiscard]] std::vector<DD> products_with_levels(const Point& point) const;
  void update_levels_and_gradient();
  [[nodiscard]] DD descent(Index place) const;
  [[nodiscard]] double violation(Index place) const;
  [[nodiscard]] double worst_violation() const;
  void move_spanned_columns();
  Step newton_step(double damping);
  [[nodiscard]] Line line_along(const Point& step, const std::vector<DD>& with_levels) const;
  Step move_towards(const Point& goal);
  void write_coef(const std::vector<double>& l1, const std::vector<double>& l2);

  const Moments& moments_;
  LevelRange range_;
  bool fit_intercept_;
  bool positive_;
  Job& job_;
  double target_norm_;
  ReducedHessian hessian_;
  std::vector<Copy> copies_;

  std::vector<Level> levels_;
  std::vector<DD> level_coef_;
  std::vector<double> level_l2_;
  // These go by place. The norm of a column that is left out is 0.
  std::vector<DD> with_target_;
  std::vector<double> norm_;
  std::vector<double> l1_;
  std::vector<double> l2_;
  double slack_ = 0;  // the least l1 penalty for its column's norm

  Point at_;
  Point gradient_;          // the products with the residual, which point downhill
  Index sign_changes_ = 0;  // of any coefficient, so far
  double size_;
  std::vector<DD> coef_;  // by column
};

}  // namespace linregc
