#include "models/least_squares/standard_errors.hpp"

#include "data/rounding.hpp"
#include "linalg/constants.hpp"
#include "models/least_squares/sandwich.hpp"

namespace linregc {
namespace {

void set_centre(const NormalEquations& equations, Uncertainty& uncertainty) {
  for (Index j = 0; j < equations.moments.features; ++j)
    uncertainty.centre[j] =
        equations.moments.scaling.to_caller(equations.centre_of_errors(j).hi, j);
}

// Residuals that are only rounding errors are not independent of the features, so they may shift an
// estimate by their whole norm.
void set_resolution(const NormalEquations& equations, const std::vector<double>& bread_norms,
                    Index t, LeastSquaresFit& fit) {
  const Index d = equations.moments.features;
  const Scaling& scaling = equations.moments.scaling;
  const double rounding = kRoundingsInATarget * equations.moments.rounding(d + t);
  fit.uncertainty.resolution.resize(fit.targets() * (d + 1));
  double* out = &fit.uncertainty.resolution[t * (d + 1)];
  out[0] = scaling.to_caller(rounding * bread_norms[d + 1], d + t);
  for (Index j = 0; j < d; ++j)
    out[1 + j] = scaling.coef_to_caller(rounding * bread_norms[1 + j], j, d + t);
}

void set_vif(const Moments& moments, bool fit_intercept, const std::vector<double>& bread_norms,
             const NullSpace& null_space, LeastSquaresFit& fit) {
  for (Index j = 0; j < moments.features; ++j) {
    // A column that is the constant, or is that but for rounding, has nothing left once centred.
    const bool centres =
        fit.has_constant && moments.centred_squares(j) > 0 &&
        (fit_intercept ||
         !deviates_only_by_rounding(moments.deviation(j), moments.mean(j).hi, moments.epsilon[j]));
    fit.vif[j] = square(bread_norms[1 + j]) * moments.product(j, j, centres).hi;
  }
  for (const Index j : null_space.undetermined_columns()) fit.vif[j] = kInfinity;
}

double log_likelihood(const Moments& moments, const ColumnFit& regression) {
  constexpr double kLogOfTwo = 0.6931471805599453;
  if (moments.log_weights >= Moments::kUnknown) return kNaN;
  const Scaling& scaling = moments.scaling;
  const double n = real(moments.rows);
  const double log_variance =
      std::log(regression.rss / n) +
      (kLogOfTwo * (scaling.weight_exponent + (2 * scaling.exponent[regression.column])));
  return (moments.log_weights - (n * (kLogOfTwoPi + log_variance + 1))) / 2;
}

}  // namespace

Counts counts_of(const LeastSquaresFit& fit, const Grouping* grouping) {
  Counts counts;
  counts.rows = fit.n_samples;
  counts.parameters = fit.n_samples - fit.degrees_of_freedom;
  counts.grouping = grouping;
  return counts;
}

Uncertainty unit_uncertainty(const NormalEquations& equations, Job& job) {
  Uncertainty uncertainty;
  uncertainty.centre.resize(equations.moments.features);
  set_centre(equations, uncertainty);
  uncertainty.scale = {1};
  uncertainty.sigma = {1};
  const std::vector<ColumnFit> no_targets;
  const LeastSquaresSandwich sandwich(equations, no_targets, nullptr, Covariance::classical, job);
  append_bread(sandwich, uncertainty, job);
  return uncertainty;
}

void count_repeats(const Dataset& data, LeastSquaresFit& fit, Job& job) {
  if (!data.has_frequencies) return;
  const Index rows = count_repeated_rows(data, job);
  fit.degrees_of_freedom += rows - fit.n_samples;
  fit.n_samples = rows;
  leave_out_standard_errors(fit);
}

void leave_out_standard_errors(LeastSquaresFit& fit) {
  set_counts({}, counts_of(fit, nullptr), fit);
  clear_errors(fit.targets(), fit);
  fit.vif.assign(fit.features(), kNaN);
  fit.f_statistic.assign(fit.targets(), kNaN);
  fit.log_likelihood.assign(fit.targets(), kNaN);
}

bool add_standard_errors(const NormalEquations& equations,
                         const std::vector<ColumnFit>& regressions, const NullSpace& null_space,
                         const Dataset* data, const LeastSquaresOptions& options,
                         LeastSquaresFit& fit, Job& job, const RowsElsewhere* elsewhere) {
  leave_out_standard_errors(fit);
  if (fit.degrees_of_freedom == 0) return true;
  set_centre(equations, fit.uncertainty);
  fit.uncertainty.constraints = null_space.constraints();

  LeastSquaresSandwich sandwich(equations, regressions, data, options.covariance, job);
  sandwich.elsewhere = elsewhere;
  Counts counts = counts_of(fit, data == nullptr ? nullptr : data->grouping);
  if (elsewhere != nullptr) counts.grouping = &elsewhere->grouping;
  const auto bread_norms = estimate_errors(sandwich, options, counts, fit, job);
  if (!bread_norms) return false;
  const bool knows_intercept = equations.fit_intercept && !null_space.involves_intercept();
  clear_errors_of(null_space.undetermined_columns(), !knows_intercept, fit);

  set_vif(equations.moments, equations.fit_intercept, *bread_norms, null_space, fit);
  const bool features_hold_constant = fit.has_constant && !equations.fit_intercept;
  const Index tested = fit.rank - (features_hold_constant ? 1 : 0);
  for (Index t = 0; t < fit.targets(); ++t) {
    if (equations.fits_exactly(regressions[t])) set_resolution(equations, *bread_norms, t, fit);
    if (tested > 0 && fit.single_cluster_columns.empty())
      fit.f_statistic[t] = sandwich.chi_squared(t, fit.has_constant) / real(tested);
    fit.log_likelihood[t] = log_likelihood(equations.moments, regressions[t]);
  }
  return true;
}

}  // namespace linregc
