// Checks a generalised linear model's input, and chooses how to fit it.
#include "linregc/glm.hpp"

#include "data/checks.hpp"
#include "models/glm/elsewhere.hpp"
#include "models/glm/solver.hpp"
#include "models/least_squares/elsewhere.hpp"
#include "models/likelihood_fit/problem.hpp"

namespace linregc {
namespace {

// Counts seldom have just Poisson's variance. In another family that fixes it, a relative weight
// would count as so many rows.
GlmOptions settled_for(const Distribution& distribution, GlmOptions options) {
  require_non_negative("alpha", options.alpha);
  require_likelihood_errors(options, !options.absorb.empty());
  const bool has_relative_weights =
      options.sample_weight.given() && options.weight_kind == WeightKind::relative;
  const bool is_doubtful = distribution.family == GlmFamily::poisson ||
                           (has_relative_weights && !distribution.has_dispersion());
  if (options.covariance == Covariance::automatic && is_doubtful)
    options.covariance = Covariance::hc1;
  return options;
}

// Successes out of several trials often vary more than the binomial allows, and classical errors
// are then far too small. Robust ones are noisy on the few rows of a designed experiment, so the
// default changes only if Pearson's statistic is three standard deviations above its mean.
bool needs_robust_errors(const GlmFit& fit, const GlmOptions& settled) {
  constexpr double kDeviations = 3;
  const bool is_classical_by_default =
      settled.covariance == Covariance::automatic && settled.cluster.empty();
  const bool has_errors = settled.alpha == 0 && settled.standard_errors;
  if (!settled.trials.given() || !is_classical_by_default || !has_errors) return false;
  return fit.dispersion > 1 + (kDeviations * std::sqrt(2 / real(fit.degrees_of_freedom)));
}

// `fit_with` takes the options, and may be called again with robust errors.
template <class FitWith>
GlmFit fit_with_safe_errors(GlmOptions settled, const FitWith& fit_with) {
  GlmFit fit = fit_with(settled);
  if (!needs_robust_errors(fit, settled)) return fit;
  settled.covariance = Covariance::hc1;
  return fit_with(settled);
}

void require_finite_optimum(const Distribution& distribution, double mean) {
  if (distribution.link == Link::identity) return;
  if (distribution.family == GlmFamily::gaussian && !(mean > 0))
    throw InputError("the mean of y is " + format_number(mean) +
                     ", but the link log needs it to be positive");
  if (distribution.open_side(mean) != 0) {
    throw InputError(std::string("y is ") + (mean == 0 ? "0" : "a success") +
                     " in every row that is used, so there is nothing to estimate");
  }
}

LeastSquaresOptions as_least_squares(const GlmOptions& given) {
  LeastSquaresOptions options;
  static_cast<RegressionOptions&>(options) = given;
  static_cast<ErrorOptions&>(options) = given;
  options.absorb = given.absorb;
  options.base_columns = given.base_columns;
  return options;
}

GlmFit as_glm_fit(LeastSquaresFit found, double total_weight) {
  GlmFit fit;
  fit.converged = true;
  fit.n_iterations = 1;
  fit.theta = kNaN;
  fit.deviance = found.in_sample_error[0] * total_weight;
  fit.dispersion =
      found.degrees_of_freedom > 0 ? fit.deviance / real(found.degrees_of_freedom) : kNaN;
  fit.effects = std::move(found.effects);
  fit.separate_parts = std::move(found.separate_parts);
  fit.base_columns = std::move(found.base_columns);
  static_cast<Estimates&>(fit) = std::move(found);
  return fit;
}

// With the identity link, it is least squares on y less the offset.
GlmFit fit_gaussian(const MatrixView& X, const MatrixView& y, const Dataset& data,
                    const GlmOptions& given, double total_weight) {
  MatrixView target = y;
  std::vector<double> differences;
  if (data.offset.given()) {
    differences.resize(y.rows);
    for (Index row = 0; row < data.rows(); ++row)
      differences[data.y.source_row(row)] = data.y(row) - data.offset(row);
    target = MatrixView(differences.data(), y.rows);
    target.skipped = y.skipped;
    target.skipped_count = y.skipped_count;
  }
  return as_glm_fit(least_squares(X, target, as_least_squares(given)), total_weight);
}

GlmFit fit_by_likelihood(const Dataset& all, bool skips_rows, const Distribution& distribution,
                         const OutcomeTotals& totals, const GlmOptions& options, Job& job) {
  if (!options.absorb.empty())
    return fit_glm_with_effects(all, skips_rows, distribution, totals, options, job);
  if (!has_correlated_rows(options))
    return fit_glm_directly(all, distribution, totals, options, job);
  const UsedRows rows(all, skips_rows);
  Dataset data = rows.data();
  const Grouping grouping(rows, options, job);
  data.grouping = &grouping;
  return fit_glm_directly(data, distribution, totals, options, job);
}

// The moments are those of y less the offset.
GlmFit fit_gaussian_elsewhere(const std::vector<double>& state, const RowsElsewhere& rows,
                              const char* const* names, const GlmOptions& options) {
  const Moments moments = moments_in_parts(state, false);
  const int units = moments.scaling.weight_exponent;
  const double weight = times_two_to(moments.weight.hi, units);
  GlmFit fit =
      as_glm_fit(least_squares_elsewhere(state, rows, names, as_least_squares(options)), weight);
  const Index y = moments.features;
  fit.null_deviance =
      times_two_to(moments.centred_squares(y), units + (2 * moments.scaling.exponent[y]));
  fit.in_sample_error = fit.deviance / weight;
  fit.link = Link::identity;
  return fit;
}

}  // namespace

GlmFit glm(const MatrixView& X, const MatrixView& y, const GlmOptions& options) {
  Job job(options);
  Distribution distribution(options);
  const GlmOptions chosen = settled_for(distribution, options);
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept || !options.absorb.empty());
  require_vector("y", y, X);
  for (const Index col : options.base_columns)
    require_option(col >= 0 && col < X.cols, "each of base_columns", real(col), "a column of X");
  Dataset data(X, y, options.sample_weight);
  set_weight_kind(options.weight_kind, data, job);
  add_family_columns(options, data);
  const OutcomeTotals totals = check_outcomes(data, distribution, job);
  require_some_weight(totals.rows);
  require_finite_optimum(distribution, totals.mean);
  distribution.typical_mean = totals.mean;

  GlmFit fit;
  if (distribution.link == Link::identity) {
    fit = fit_gaussian(X, y, data, chosen, totals.observations);
  } else {
    fit = fit_with_safe_errors(chosen, [&](const GlmOptions& settled) {
      return fit_by_likelihood(data, X.skipped_count > 0, distribution, totals, settled, job);
    });
    add_likelihood_warnings(data.X, "some rows' y", fit);
  }
  if (!std::isnan(fit.theta)) distribution.theta = fit.theta;
  fit.null_deviance = null_deviance(data, distribution, totals, job);
  fit.in_sample_error = fit.deviance / totals.observations;
  fit.link = distribution.link;
  fit.has_offset = data.offset.given();
  fit.has_exposure = data.exposure.given();
  job.finish();
  return fit;
}

GlmFit glm_elsewhere(const std::vector<double>& state, const RowsElsewhere& rows,
                     const char* const* names, const GlmOptions& options) {
  Distribution distribution(options);
  const GlmOptions chosen = settled_for(distribution, options);
  if (distribution.link == Link::identity)
    return fit_gaussian_elsewhere(state, rows, names, chosen);
  Job job(options);
  Moments moments = moments_in_parts(state, !options.cluster.empty() && options.alpha == 0);
  const int units = moments.scaling.weight_exponent;
  const OutcomeTotals totals =
      totals_of(rows.answer({Topic::outcomes, {}, {real(units)}}).sums, units);
  require_finite_optimum(distribution, totals.mean);
  distribution.typical_mean = totals.mean;

  Problem problem(std::move(moments), names, 2, options, options.weight_kind, job);
  problem.ask(rows);
  GlmFit fit = fit_with_safe_errors(chosen, [&](const GlmOptions& settled) {
    return fit_glm_directly(problem, distribution, totals, settled, job);
  });
  add_likelihood_warnings(problem.names, "some rows' y", fit);
  if (!std::isnan(fit.theta)) distribution.theta = fit.theta;
  fit.has_offset = options.offset.given();
  fit.has_exposure = options.exposure.given();
  fit.null_deviance =
      null_deviance(rows, fit.has_offset || fit.has_exposure, distribution, totals, job);
  fit.in_sample_error = fit.deviance / totals.observations;
  fit.link = distribution.link;
  job.finish();
  return fit;
}

}  // namespace linregc
