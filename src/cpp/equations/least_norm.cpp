#include "equations/least_norm.hpp"

namespace linregc {
namespace {

// A move of the fitted values is harmless if it is within this many roundings of their terms.
constexpr double kHarmlessRoundings = 64;
// Dependencies within this factor of the most harmful are frozen with it, to keep the retries few.
constexpr double kHarmRatio = 10;

// What a step along the null space does to one target's fit. Both moves are norms of the change in
// the fitted values, which would be 0 if the dependencies were exact.
struct StepEffect {
  double measured_move = 0;
  double unresolved_move = 0;  // a bound on what is too fine for the moments to measure
  double rss_increase = 0;
};

// Measures the step from the coefficients `from` to `to` with double-double moments.
void measure_step(const NormalEquations& equations, const ColumnFit& regression, const DD* from,
                  const DD* to, StepEffect& effect) {
  const Moments& moments = equations.moments;
  std::vector<DD> step(moments.features + 1);
  std::vector<DD> residual(moments.features + 1);
  residual.back() = {1};
  double squared_terms = 0;
  for (Index j = 0; j < moments.features; ++j) {
    step[j] = to[j] - from[j];
    residual[j] = -from[j];
    squared_terms += square(step[j].hi * equations.test.norm[j]);
  }
  const std::vector<DD> gram_times_step =
      moments.times(step, equations.fit_intercept, regression.column);
  const DD squared_move = dot(step, gram_times_step);
  const double move = std::sqrt(std::abs(squared_move.hi));
  if (move <= moments.resolution() * std::sqrt(squared_terms)) {
    effect.unresolved_move += move;
    return;
  }
  effect.measured_move = move;
  effect.rss_increase = (squared_move - scaled(dot(residual, gram_times_step), 2.0)).hi;
}

StepEffect effect_of_step(const NormalEquations& equations, const NullSpace& null_space,
                          const ColumnFit& regression, const DD* from, const DD* to) {
  const bool is_measurable = equations.precision == Precision::double_double;
  StepEffect effect;
  for (const NullSpace::Dependency& dependency : null_space.dependencies()) {
    const double move_per_unit = dependency.rounding + (is_measurable ? 0 : dependency.noise);
    effect.unresolved_move =
        std::hypot(effect.unresolved_move, to[dependency.column].hi * move_per_unit);
  }
  if (is_measurable) measure_step(equations, regression, from, to, effect);
  return effect;
}

// Whether a step from `coef` moves the fitted values by less than their noise or their rounding.
bool is_harmless(const StepEffect& effect, const NormalEquations& equations,
                 const ColumnFit& regression, const DD* coef) {
  const Moments& moments = equations.moments;
  double terms = moments.uncentred_norm(regression.column);
  for (Index j = 0; j < moments.features; ++j)
    terms += std::abs(coef[j].hi) * moments.uncentred_norm(j);
  const double sigma =
      std::sqrt(regression.rss / real(std::max<Index>(1, equations.degrees_of_freedom())));
  const double target_norm = std::sqrt(equations.sum_of_squares(regression.column));
  double slack = kMaxUnseenMove * sigma;
  if (equations.fits_exactly(regression)) slack = kMaxLostFromExactFit * target_norm;
  if (equations.degrees_of_freedom() == 0) slack = kMaxLostFromInterpolation * target_norm;

  const double max_measured = (kMaxMove * sigma) + moments.rounding(regression.column);
  const double max_unresolved = (kHarmlessRoundings * kEpsilon * terms) + slack;
  return effect.measured_move <= max_measured && effect.unresolved_move <= max_unresolved;
}

// Freezes the dependencies that did most to spoil a fit, so that no step goes along them.
void freeze_most_harmful(const NullSpace& null_space, const DD* coef, std::vector<bool>& frozen) {
  const auto harm = [&](Index v) {
    const NullSpace::Dependency& dependency = null_space.dependencies()[v];
    return std::abs(coef[dependency.column].hi) * (dependency.noise + dependency.rounding);
  };
  double worst = 0;
  for (Index v = 0; v < length(frozen); ++v) worst = std::max(worst, harm(v));
  for (Index v = 0; v < length(frozen); ++v) {
    const bool is_minor = harm(v) < worst / kHarmRatio;  // false for NaN
    if (!is_minor) frozen[v] = true;
  }
}

}  // namespace

bool move_to_least_norm(const NormalEquations& equations, const NullSpace& null_space,
                        std::vector<ColumnFit>& regressions, Matrix<DD>& coef, Job& job) {
  std::vector<bool> frozen(null_space.dependencies().size());
  while (std::find(frozen.begin(), frozen.end(), false) != frozen.end()) {
    Matrix<DD> moved = coef;
    null_space.without(frozen).minimise_norm(moved, job);
    std::vector<double> rss_increases;
    for (Index t = 0; t < coef.rows(); ++t) {
      job.checkpoint();
      const StepEffect effect =
          effect_of_step(equations, null_space, regressions[t], coef[t], moved[t]);
      if (!is_harmless(effect, equations, regressions[t], coef[t])) break;
      rss_increases.push_back(effect.rss_increase);
    }
    if (length(rss_increases) == coef.rows()) {
      for (Index t = 0; t < coef.rows(); ++t)
        regressions[t].rss = std::max(0.0, regressions[t].rss + rss_increases[t]);
      coef = std::move(moved);
      break;
    }
    if (equations.precision == Precision::float64) return false;
    const Index spoiled_target = length(rss_increases);
    freeze_most_harmful(null_space, moved[spoiled_target], frozen);
  }
  return true;
}

}  // namespace linregc
