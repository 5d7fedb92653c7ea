#include "equations/normal_equations.hpp"

#include <utility>

#include "data/residuals.hpp"
#include "equations/needed_columns.hpp"

namespace linregc {
namespace {

constexpr int kMaxRefinements = 12;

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

Cholesky NormalEquations::factored(double alpha, const RankPolicy& policy, Job& job) {
  const Index d = moments.features;
  const SymmetricMatrix about_zero =
      fit_intercept ? SymmetricMatrix() : moments.products_about_zero();
  const SymmetricMatrix& gram = fit_intercept ? moments.centred : about_zero;
  if (alpha > 0)
    penalty = Penalty(alpha, moments.scaling.exponent, moments.scaling.weight_exponent, d);

  const bool allows_rounding = policy.allows_rounding && alpha == 0;
  test.norm.resize(d);
  test.rounding.resize(d);
  for (Index j = 0; j < d; ++j) {
    test.norm[j] = std::sqrt(std::max(0.0, gram[j][j].hi + (alpha > 0 ? penalty.size[j] : 0)));
    if (allows_rounding) test.rounding[j] = moments.rounding(j);
  }
  if (precision == Precision::float64)
    return {
        gram, {policy.float64_tolerance, test.norm, test.rounding}, precision, job, penalty.size};
  test.tolerance = std::max(allows_rounding ? test.tolerance : 0, moments.resolution());
  {
    Cholesky first(gram, test, precision, job, penalty.size);
    if (allows_rounding) test.kept = needed_columns(moments, fit_intercept, first, job);
    if (test.kept.empty()) return first;
  }
  return {gram, test, precision, job};
}

DD NormalEquations::centre_from(double shift, Index col) const {
  return fit_intercept ? exact_sum(moments.scaling.shift[col], -shift) + moments.offset[col]
                       : DD{-shift};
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
  for (Index k = 0; k < rank && is_ridge(); ++k)
    rss -= DD{penalty.size[factor.basis[k]]} * coef[k] * coef[k];
  if (rss.hi > 0.1 * unit_error * square(size_of(regression))) regression.rss = rss.hi;
  return regression;
}

std::vector<ColumnFit> NormalEquations::solve(Job& job, bool for_targets) const {
  const Index targets = for_targets ? moments.targets() : 0;
  std::vector<ColumnFit> fits(targets + factor.dependent.size());
  job.parallel_for(
      length(fits), real(length(fits)) * square(real(factor.rank() + 20)), [&](Index i) {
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
  return 10 * unit_error * spectrum.largest / spectrum.smallest;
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
  const double unseen =
      precision == Precision::float64 ? 4 * kFloat64Error / 3 : 2 * std::sqrt(moments.error);
  return limit((30 * std::sqrt(regression.rss) / size) + (exact ? solver_noise() : unseen));
}

Index NormalEquations::varying_dependents() const {
  return std::count_if(factor.dependent.begin(), factor.dependent.end(),
                       [&](Index j) { return test.norm[j] > 0; });
}

bool NormalEquations::rounding_may_decide() const {
  if (varying_dependents() == 0) return false;
  for (Index j = 0; j < moments.features; ++j) {
    if (test.norm[j] > 0 && test.rounding[j] > 0.01 * test.tolerance * test.norm[j]) return true;
  }
  if (precision == Precision::float64) return false;
  // The least norm magnifies the last digits of a dependency among columns in very different units.
  const std::vector<int>& exponent = moments.scaling.exponent;
  return std::any_of(factor.dependent.begin(), factor.dependent.end(), [&](Index j) {
    const ColumnFit regression = regress(j);
    const double noise = solver_noise() * size_of(regression);
    for (Index k = 0; k < factor.rank(); ++k) {
      const Index other = factor.basis[k];
      if (std::abs(regression.coef[k].hi) * test.norm[other] > noise &&
          std::abs(exponent[j] - exponent[other]) > 4)
        return true;
    }
    return false;
  });
}

bool NormalEquations::may_be_exact(const ColumnFit& regression, double doubt) const {
  return regression.rss <= ((4 * kDoubleDoubleError) + doubt) * square(size_of(regression));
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
  if (std::abs(mean.hi) > 100 * kMaxFactorError) return false;
  std::vector<DD> combination(moments.features);
  double terms = 0;
  double rounding = 0;
  for (Index k = 0; k < rank; ++k) {
    const Index i = factor.basis[k];
    combination[i] = coef[k];
    terms += square(coef[k].hi) * moments.centred.diagonal(i).hi;
    rounding += std::abs(coef[k].hi) * moments.rounding(i);
  }
  const DD squares = dot(combination, moments.times(combination, true));
  return std::sqrt(std::max(0.0, squares.hi)) <= (moments.resolution() * std::sqrt(terms)) +
                                                     rounding +
                                                     ((test.tolerance + error) * scaled_norm(coef));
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

// One step of refinement, from the sums of residual_products. Returns whether it was the last.
bool NormalEquations::correct(ColumnFit& regression, const Scaling& scaling, const DD* sums) const {
  const Index rank = factor.rank();
  std::vector<DD> slope(rank);  // X^T W r, with X centred
  std::vector<DD> step(rank);
  for (Index k = 0; k < rank; ++k) {
    const Index j = factor.basis[k];
    step[k] = slope[k] = sums[1 + j] - (centre_from(scaling.shift[j], j) * sums[0]);
    if (is_ridge()) step[k] -= DD{penalty.size[j]} * regression.coef[k];
  }
  const std::vector<DD> right_side = step;
  factor.solve(step.data());
  const DD rise = fit_intercept ? sums[0] / moments.weight : DD{};
  const DD gain = dot(step.data(), right_side.data(), rank) + (rise * sums[0]);

  // The new sum of squares is the old, less 2 step.slope, plus step^T (X^T W X) step.
  DD rss = sums[moments.features + 1] + gain -
           scaled(dot(step.data(), slope.data(), rank) + (rise * sums[0]), 2.0);
  for (Index k = 0; k < rank; ++k) {
    if (is_ridge()) rss -= DD{penalty.size[factor.basis[k]]} * step[k] * step[k];
    regression.coef[k] += step[k];
  }
  regression.level += rise;
  const double size = size_of(regression);
  const double floor = square(kResidualFloor * size);
  regression.rss = rss.hi > floor ? rss.hi : 0;

  const double remaining = error * scaled_norm(step);
  if (regression.column < moments.features) return remaining <= kDependencyAccuracy * size;
  return remaining <= kFullAccuracy * size &&
         error * gain.hi <= std::max(kRssAccuracy / 2 * rss.hi, floor);
}

void NormalEquations::refine(const Dataset& data, std::vector<ColumnFit>& regressions, Job& job,
                             bool all) const {
  std::vector<ColumnFit*> open;
  for (ColumnFit& regression : regressions) {
    if ((all || !is_accurate(regression)) && sum_of_squares(regression.column) > 0)
      open.push_back(&regression);
  }
  if (open.empty()) return;
  const Scaling scaling = exact_scaling(moments);
  if (unit_error > moments.error) {
    const double cycles = 4 * real(length(open)) * square(real(moments.features + 20));
    job.parallel_for(length(open), cycles, [&](Index i) {
      job.checkpoint();
      if (refine_from_moments(*open[i], scaling)) open[i] = nullptr;
    });
    open.erase(std::remove(open.begin(), open.end(), nullptr), open.end());
  }
  // A residual costs a product with each column that is read, so targets go a few at a time.
  const Index d = moments.features;
  for (auto first = open.begin(); first != open.end();) {
    const Index first_target = std::max<Index>(0, (*first)->column - d);
    const Index targets = std::min(std::max<Index>(8, d / 4), moments.targets() - first_target);
    const auto last = std::find_if(first, open.end(), [&](const ColumnFit* fit) {
      return fit->column >= d + first_target + targets;
    });
    refine_from_rows(data, scaling, {first, last}, first_target, targets, job);
    first = last;
  }
}

// Returns whether that is enough.
bool NormalEquations::refine_from_moments(ColumnFit& fit, const Scaling& scaling) const {
  for (int pass = 0; pass < kMaxRefinements && !correct(fit, scaling, residual_sums(fit).data());)
    ++pass;
  const double unseen = moments.error * square(size_of(fit));
  if (fit.column >= moments.features) return unseen <= kRssAccuracy * fit.rss;
  if (fit.rss <= unseen) fit.rss = 0;
  return true;
}

void NormalEquations::refine_from_rows(const Dataset& data, const Scaling& scaling,
                                       std::vector<ColumnFit*> open, Index first_target,
                                       Index targets, Job& job) const {
  const Dataset columns = data.with_targets(first_target, targets);
  const Scaling units = scaling.with_targets(moments.features, first_target, targets);
  for (int pass = 0; pass < kMaxRefinements && !open.empty(); ++pass) {
    // A float64 solve has nothing of value in its low parts, and residuals are quicker without
    // them.
    const bool rounds = pass == 0 && moments.precision == Precision::float64;
    Matrix<DD> combinations(length(open), 1 + columns.columns());
    for (Index t = 0; t < length(open); ++t) {
      for (Index k = 0; k < factor.rank() && rounds; ++k) open[t]->coef[k].lo = 0;
      write_residual(*open[t], scaling, first_target, combinations[t]);
      if (rounds && fit_intercept) open[t]->level = {std::exchange(combinations[t][0].lo, 0)};
    }
    const Matrix<DD> sums = residual_products(columns, units, combinations, precision, job);
    std::vector<ColumnFit*> still_open;
    for (Index t = 0; t < length(open); ++t) {
      job.checkpoint();
      if (!correct(*open[t], scaling, sums[t])) still_open.push_back(open[t]);
    }
    open = std::move(still_open);
  }
}

}  // namespace linregc
