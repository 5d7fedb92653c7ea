#include "equations/normal_equations.hpp"

#include <utility>

#include "data/residuals.hpp"
#include "equations/needed_columns.hpp"
#include "equations/rounded_constants.hpp"

namespace linregc {
namespace {

// A guard only: each step of refinement gains several digits, so a few steps reach all 32.
constexpr int kMaxRefinements = 12;
// A residual sum of squares below this fraction of its own error bound counts as 0.
constexpr double kZeroRssFraction = 0.1;
// The safety factor on the estimate of a solve's noise, whose singular values are estimates too.
constexpr double kSolverNoiseMargin = 10;
// The noise in a dependency is taken to be at most this many times its residual.
constexpr double kResidualNoiseMargin = 30;
// A column's rounding cannot sway the rank test while it is below this fraction of the tolerance.
constexpr double kNegligibleRounding = 0.01;
// Columns are in very different units if their scales are more than 2^this apart.
constexpr int kMaxExponentGap = 4;
// Features that span the constant fit its mean to within this, given the error of their factor.
constexpr double kMaxConstantMisfit = 100 * kMaxFactorError;
// The fewest targets that are refined in one pass over the rows, if there are so many.
constexpr Index kMinTargetsPerPass = 8;

}  // namespace

NormalEquations::NormalEquations(const Moments& summary, bool with_intercept, double alpha,
                                 Precision chosen, Job& job, const RankPolicy& policy)
    : moments(summary),
      fit_intercept(with_intercept),
      precision(chosen),
      unit_error(std::max(moments.error, chosen == Precision::float64 ? kFloat64Error : 0)),
      factor(factored(alpha, policy, job)),
      spectrum(factor.spectrum(test.norm, job)),
      error(unit_error * spectrum.largest / square(spectrum.smallest)) {}

Factorisation NormalEquations::factored(double alpha, const RankPolicy& policy, Job& job) {
  const Index d = moments.features;
  if (alpha > 0)
    penalty = Penalty(alpha, moments.scaling.exponent, moments.scaling.weight_exponent, d);
  if (alpha > 0 && fit_intercept) penalty.hold_at_zero(rounded_constants_of(moments, job));

  const bool allows_rounding = policy.allows_rounding && alpha == 0;
  test.norm.resize(d);
  test.rounding.resize(d);
  for (Index j = 0; j < d; ++j) {
    test.norm[j] = std::sqrt(std::max(0.0, sum_of_squares(j) + (alpha > 0 ? penalty.size[j] : 0)));
    if (allows_rounding) test.rounding[j] = moments.rounding(j);
  }
  if (precision == Precision::float64)
    return {moments,   fit_intercept, {policy.float64_tolerance, test.norm, test.rounding},
            precision, job,           penalty.size};
  test.tolerance = std::max(allows_rounding ? test.tolerance : 0, moments.resolution());
  {
    Factorisation first(moments, fit_intercept, test, precision, job, penalty.size);
    if (allows_rounding) test.kept = needed_columns(moments, fit_intercept, first, job);
    if (test.kept.empty()) return first;
  }
  return {moments, fit_intercept, test, precision, job};
}

DD NormalEquations::centre_from(double shift, Index col) const {
  return fit_intercept ? exact_sum(moments.scaling.shift[col], -shift) + moments.offset[col]
                       : DD{-shift};
}

void NormalEquations::clear_held(std::vector<DD>& coef) const {
  if (penalty.held.empty()) return;
  for (Index k = 0; k < factor.rank(); ++k) {
    if (penalty.holds(factor.basis[k])) coef[k] = {};
  }
}

ColumnFit NormalEquations::regress(Index column) const {
  const Index rank = factor.rank();
  ColumnFit regression{column, std::vector<DD>(rank)};
  DD* coef = regression.coef.data();
  for (Index k = 0; k < rank; ++k)
    coef[k] = moments.product(column, factor.basis[k], fit_intercept);
  factor.forward(coef);
  DD rss = moments.product(column, column, fit_intercept) - dot(coef, coef, rank);
  factor.backward(coef);
  clear_held(regression.coef);
  if (is_ridge()) {
    for (Index k = 0; k < rank; ++k) rss -= DD{penalty.size[factor.basis[k]]} * coef[k] * coef[k];
  }
  if (rss.hi > kZeroRssFraction * unit_error * square(size_of(regression))) regression.rss = rss.hi;
  return regression;
}

std::vector<ColumnFit> NormalEquations::solve(Job& job, bool for_targets) const {
  const Index targets = for_targets ? moments.targets() : 0;
  std::vector<ColumnFit> fits(targets + factor.dependent.size());
  const double cycles = real(length(fits)) * (square(real(factor.dense.rank() + 20)) +
                                              (20 * real(length(moments.levels.places))));
  job.parallel_for(length(fits), cycles, [&](Index i) {
    if (i > 0) job.checkpoint();
    fits[i] = regress(i < targets ? moments.features + i : factor.dependent[i - targets]);
  });
  return fits;
}

double NormalEquations::scaled_norm(const std::vector<DD>& coef) const {
  double squares = 0;
  for (Index k = 0; k < factor.rank(); ++k)
    squares += square(coef[k].hi * test.norm[factor.basis[k]]);
  return std::sqrt(squares);
}

double NormalEquations::size_of(const ColumnFit& regression) const {
  return scaled_norm(regression.coef) + std::sqrt(sum_of_squares(regression.column));
}

bool NormalEquations::is_accurate(const ColumnFit& regression) const {
  if (regression.column < moments.features) return error <= kDependencyAccuracy;
  const double allowed = unit_error >= kFloat64Error ? kCoefAccuracy : kFullAccuracy;
  return error <= allowed && knows_rss(regression);
}

bool NormalEquations::knows_rss(const ColumnFit& regression) const {
  return unit_error * square(size_of(regression)) <= kRssAccuracy * regression.rss;
}

double NormalEquations::solver_noise() const {
  return kSolverNoiseMargin * unit_error * spectrum.largest / spectrum.smallest;
}

double NormalEquations::noise_in(const ColumnFit& regression) const {
  const auto limit = [&](double tolerance) {
    return test.limit(regression.column, factor.basis, regression.coef.data(),
                      std::min(test.tolerance, tolerance));
  };
  const double size = size_of(regression);
  if (size == 0 || is_ridge()) return limit(test.tolerance);
  // Sums of squares hide a residual below the root of their error. Whole numbers leave none there.
  const bool exact = unit_error < kFloat64Error && limit(0) < kFullAccuracy / 10 * size;
  const double unresolved =
      precision == Precision::float64 ? 4 * kFloat64Error / 3 : 2 * std::sqrt(moments.error);
  const double from_residual = kResidualNoiseMargin * std::sqrt(regression.rss) / size;
  return limit(from_residual + (exact ? solver_noise() : unresolved));
}

Index NormalEquations::varying_dependents() const {
  return std::count_if(factor.dependent.begin(), factor.dependent.end(),
                       [&](Index j) { return test.norm[j] > 0; });
}

bool NormalEquations::rounding_may_decide() const {
  if (varying_dependents() == 0) return false;
  for (Index j = 0; j < moments.features; ++j) {
    if (test.norm[j] > 0 && test.rounding[j] > kNegligibleRounding * test.tolerance * test.norm[j])
      return true;
  }
  if (precision == Precision::float64) return false;
  // The least norm magnifies the last digits of a dependency among columns in very different units.
  const std::vector<int>& exponent = moments.scaling.exponent;
  return std::any_of(factor.dependent.begin(), factor.dependent.end(), [&](Index j) {
    const ColumnFit regression = regress(j);
    const double noise = solver_noise() * size_of(regression);
    for (Index k = 0; k < factor.rank(); ++k) {
      const Index other = factor.basis[k];
      const bool takes_part = std::abs(regression.coef[k].hi) * test.norm[other] > noise;
      if (takes_part && std::abs(exponent[j] - exponent[other]) > kMaxExponentGap) return true;
    }
    return false;
  });
}

bool NormalEquations::may_be_exact(const ColumnFit& regression, double relative_error) const {
  return regression.rss <=
         ((4 * kDoubleDoubleError) + relative_error) * square(size_of(regression));
}

// Regresses the constant on the features. Its residual is taken about its mean, where little
// cancels.
bool NormalEquations::spans_constant() const {
  if (fit_intercept) return true;
  const Index rank = factor.rank();
  std::vector<DD> coef(rank);
  for (Index k = 0; k < rank; ++k) coef[k] = moments.weight * moments.mean(factor.basis[k]);
  factor.solve(coef.data());
  DD mean{-1};
  for (Index k = 0; k < rank; ++k) mean += coef[k] * moments.mean(factor.basis[k]);
  if (std::abs(mean.hi) > kMaxConstantMisfit) return false;
  std::vector<DD> combination(moments.features);
  double terms = 0;
  double rounding = 0;
  for (Index k = 0; k < rank; ++k) {
    const Index i = factor.basis[k];
    combination[i] = coef[k];
    terms += square(coef[k].hi) * moments.centred_squares(i);
    rounding += std::abs(coef[k].hi) * moments.rounding(i);
  }
  const DD squares = dot(combination, moments.times(combination, true));
  const double residual_norm = std::sqrt(std::max(0.0, squares.hi));
  const double moments_error = moments.resolution() * std::sqrt(terms);
  const double solve_error = (test.tolerance + error) * scaled_norm(coef);
  return residual_norm <= moments_error + rounding + solve_error;
}

void NormalEquations::write_residual(const ColumnFit& regression, const Scaling& scaling,
                                     Index first_target, DD* out) const {
  const Index column = regression.column;
  out[0] = -(centre_from(scaling.shift[column], column) + regression.level);
  out[1 + column - (column < moments.features ? 0 : first_target)] = {1};
  for (Index k = 0; k < factor.rank(); ++k) {
    const Index j = factor.basis[k];
    out[0] += regression.coef[k] * centre_from(scaling.shift[j], j);
    out[1 + j] = -regression.coef[k];
  }
}

// What residual_products would give, from moments that are more exact than their factor.
std::vector<DD> NormalEquations::residual_sums(const ColumnFit& regression) const {
  const bool is_target = regression.column >= moments.features;
  std::vector<DD> residual(moments.features + (is_target ? 1 : 0));
  residual[std::min(regression.column, moments.features)] = {1};
  for (Index k = 0; k < factor.rank(); ++k) residual[factor.basis[k]] = -regression.coef[k];
  const std::vector<DD> products =
      moments.times(residual, fit_intercept, is_target ? regression.column : -1);
  std::vector<DD> sums(moments.features + 2);
  std::copy_n(products.begin(), moments.features, sums.begin() + 1);
  sums.back() = dot(residual, products);
  return sums;
}

// One step of iterative refinement. `sums` come from residual_products: the weighted sum of the
// residuals r, then their product with each feature, then r^T W r. Returns whether it has
// converged.
bool NormalEquations::refinement_step(ColumnFit& regression, const Scaling& scaling,
                                      const DD* sums) const {
  const Index rank = factor.rank();
  std::vector<DD> score(rank);  // X^T W r, with X centred
  std::vector<DD> step(rank);
  for (Index k = 0; k < rank; ++k) {
    const Index j = factor.basis[k];
    score[k] = sums[1 + j] - (centre_from(scaling.shift[j], j) * sums[0]);
    step[k] = score[k];
    if (is_ridge()) step[k] -= DD{penalty.size[j]} * regression.coef[k];
  }
  const std::vector<DD> right_side = step;
  factor.solve(step.data());
  clear_held(step);
  const DD intercept_step = fit_intercept ? sums[0] / moments.weight : DD{};
  const DD gain = dot(step.data(), right_side.data(), rank) + (intercept_step * sums[0]);

  // The new sum of squares is the old, less 2 step.score, plus step^T (X^T W X) step.
  DD rss = sums[moments.features + 1] + gain -
           scaled(dot(step.data(), score.data(), rank) + (intercept_step * sums[0]), 2.0);
  for (Index k = 0; k < rank; ++k) {
    if (is_ridge()) rss -= DD{penalty.size[factor.basis[k]]} * step[k] * step[k];
    regression.coef[k] += step[k];
  }
  regression.level += intercept_step;
  const double size = size_of(regression);
  const double floor = square(kResidualFloor * size);
  regression.rss = rss.hi > floor ? rss.hi : 0;

  const double remaining_error = error * scaled_norm(step);
  if (regression.column < moments.features) return remaining_error <= kDependencyAccuracy * size;
  return remaining_error <= kFullAccuracy * size &&
         error * gain.hi <= std::max(kRssAccuracy / 2 * rss.hi, floor);
}

void NormalEquations::refine(const Dataset& data, std::vector<ColumnFit>& regressions, Job& job,
                             bool all) const {
  std::vector<ColumnFit*> pending;
  for (ColumnFit& regression : regressions) {
    if ((all || !is_accurate(regression)) && sum_of_squares(regression.column) > 0)
      pending.push_back(&regression);
  }
  if (pending.empty()) return;
  const Scaling scaling = exact_scaling(moments);
  if (unit_error > moments.error) {
    const double cycles =
        4 * real(length(pending)) *
        (square(real(factor.dense.rank() + 20)) + (20 * real(length(moments.levels.places))));
    job.parallel_for(length(pending), cycles, [&](Index i) {
      job.checkpoint();
      if (refine_from_moments(*pending[i], scaling)) pending[i] = nullptr;
    });
    pending.erase(std::remove(pending.begin(), pending.end(), nullptr), pending.end());
  }
  // A residual costs a product with each column that is read, so targets go a few at a time.
  const Index d = moments.features;
  for (auto first = pending.begin(); first != pending.end();) {
    const Index first_target = std::max<Index>(0, (*first)->column - d);
    const Index targets =
        std::min(std::max(kMinTargetsPerPass, d / 4), moments.targets() - first_target);
    const auto last = std::find_if(first, pending.end(), [&](const ColumnFit* fit) {
      return fit->column >= d + first_target + targets;
    });
    refine_from_rows(data, scaling, {first, last}, first_target, targets, job);
    first = last;
  }
}

// Refines without reading the rows. Returns whether the result is accurate enough.
bool NormalEquations::refine_from_moments(ColumnFit& fit, const Scaling& scaling) const {
  for (int pass = 0; pass < kMaxRefinements; ++pass) {
    const bool has_converged = refinement_step(fit, scaling, residual_sums(fit).data());
    if (has_converged) break;
  }
  const double unresolved = moments.error * square(size_of(fit));
  if (fit.column >= moments.features) return unresolved <= kRssAccuracy * fit.rss;
  if (fit.rss <= unresolved) fit.rss = 0;
  return true;
}

void NormalEquations::refine_from_rows(const Dataset& data, const Scaling& scaling,
                                       std::vector<ColumnFit*> pending, Index first_target,
                                       Index targets, Job& job) const {
  const Dataset columns = data.with_targets(first_target, targets);
  const Scaling units = scaling.with_targets(moments.features, first_target, targets);
  for (int pass = 0; pass < kMaxRefinements && !pending.empty(); ++pass) {
    // A float64 solve has nothing of value in its low parts, and residuals are quicker without
    // them.
    const bool drops_low_parts = pass == 0 && moments.precision == Precision::float64;
    Matrix<DD> combinations(length(pending), 1 + columns.columns());
    for (Index t = 0; t < length(pending); ++t) {
      if (drops_low_parts) {
        for (DD& coef : pending[t]->coef) coef.lo = 0;
      }
      write_residual(*pending[t], scaling, first_target, combinations[t]);
      if (drops_low_parts && fit_intercept)
        pending[t]->level = {std::exchange(combinations[t][0].lo, 0)};
    }
    const Matrix<DD> sums = residual_products(columns, units, combinations, precision, job);
    std::vector<ColumnFit*> still_pending;
    for (Index t = 0; t < length(pending); ++t) {
      job.checkpoint();
      if (!refinement_step(*pending[t], scaling, sums[t])) still_pending.push_back(pending[t]);
    }
    pending = std::move(still_pending);
  }
}

}  // namespace linregc
