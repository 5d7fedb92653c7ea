#include "equations/least_norm.hpp"

namespace linregc {
namespace {

// One target's step from the solution on the basis.
class Step {
 public:
  Step(const NormalEquations& equations, const NullSpace& null_space, const ColumnFit& regression,
       const DD* from, const DD* to) {
    const Moments& moments = equations.moments;
    const bool measurable = equations.precision == Precision::double_double;
    double unseen = 0;
    for (const NullSpace::Dependency& dependency : null_space.dependencies()) {
      const double each = dependency.rounding + (measurable ? 0 : dependency.noise);
      unseen = std::hypot(unseen, to[dependency.column].hi * each);
    }
    double seen = 0;
    if (measurable) measure(equations, regression, from, to, seen, unseen);

    double terms = moments.uncentred_norm(regression.column);
    for (Index j = 0; j < moments.features; ++j)
      terms += std::abs(from[j].hi) * moments.uncentred_norm(j);
    const double sigma =
        std::sqrt(regression.rss / real(std::max<Index>(1, equations.degrees_of_freedom())));
    const double spread = std::sqrt(equations.sum_of_squares(regression.column));
    double slack = kMaxUnseenMove * sigma;
    if (equations.fits_exactly(regression)) slack = kMaxLostFromExactFit * spread;
    if (equations.degrees_of_freedom() == 0) slack = kMaxLostFromInterpolation * spread;
    const bool harmless = seen <= (kMaxMove * sigma) + moments.rounding(regression.column) &&
                          unseen <= (64 * kEpsilon * terms) + slack;
    spoils_fit = !harmless;
  }

  bool spoils_fit = false;
  double rise = 0;  // in the residual sum of squares

 private:
  void measure(const NormalEquations& equations, const ColumnFit& regression, const DD* from,
               const DD* to, double& seen, double& unseen) {
    const Moments& moments = equations.moments;
    std::vector<DD> step(moments.features + 1);
    std::vector<DD> residual(moments.features + 1);
    residual.back() = {1};
    double terms = 0;
    for (Index j = 0; j < moments.features; ++j) {
      step[j] = to[j] - from[j];
      residual[j] = -from[j];
      terms += square(step[j].hi * equations.test.norm[j]);
    }
    const std::vector<DD> with_step =
        moments.times(step, equations.fit_intercept, regression.column);
    const DD squares = dot(step, with_step);
    const double move = std::sqrt(std::abs(squares.hi));
    if (move <= equations.moments.resolution() * std::sqrt(terms)) {
      unseen += move;
      return;
    }
    seen = move;
    rise = (squares - scaled(dot(residual, with_step), 2.0)).hi;
  }
};

// Marks the dependencies that did most to spoil a fit.
void hold_the_worst(const NullSpace& null_space, const DD* coef, std::vector<bool>& held) {
  const auto harm = [&](Index v) {
    const NullSpace::Dependency& dependency = null_space.dependencies()[v];
    return std::abs(coef[dependency.column].hi) * (dependency.noise + dependency.rounding);
  };
  double worst = 0;
  for (Index v = 0; v < length(held); ++v) worst = std::max(worst, harm(v));
  for (Index v = 0; v < length(held); ++v) held[v] = held[v] || !(harm(v) < worst / 10);
}

}  // namespace

bool move_to_least_norm(const NormalEquations& equations, const NullSpace& null_space,
                        std::vector<ColumnFit>& regressions, Matrix<DD>& coef, Job& job) {
  std::vector<bool> held(null_space.dependencies().size());
  while (std::find(held.begin(), held.end(), false) != held.end()) {
    Matrix<DD> moved = coef;
    null_space.without(held).minimise_norm(moved, job);
    std::vector<double> rises;
    for (Index t = 0; t < coef.rows(); ++t) {
      job.checkpoint();
      const Step step(equations, null_space, regressions[t], coef[t], moved[t]);
      if (step.spoils_fit) break;
      rises.push_back(step.rise);
    }
    if (length(rises) == coef.rows()) {
      for (Index t = 0; t < coef.rows(); ++t)
        regressions[t].rss = std::max(0.0, regressions[t].rss + rises[t]);
      coef = std::move(moved);
      break;
    }
    if (equations.precision == Precision::float64) return false;
    hold_the_worst(null_space, moved[length(rises)], held);
  }
  return true;
}

}  // namespace linregc
