#include "models/least_squares/absorbed.hpp"

#include "models/common/predict.hpp"
#include "moments/moments.hpp"

namespace linregc {

Absorbed::Absorbed(const UsedRows& rows, const std::vector<const Index*>& keys, Grouping& grouping,
                   Job& job)
    : data_(rows.data()), factors_(rows, keys, job, &grouping), effects_(factors_, data_) {
  factors_.count_parameters(grouping, job);
}

void Absorbed::set_overall_r2(LeastSquaresFit& fit, Job& job) const {
  fit.has_constant = true;
  fit.r2_within = fit.r2;
  // Moments need a feature, so the first target stands in for one.
  const Design first_target = data_.y.column_range(0, 1);
  const Moments totals =
      compute_moments({first_target, data_.y, data_.weights}, Precision::float64, job);
  const Scaling& scaling = totals.scaling;
  for (Index t = 0; t < fit.targets(); ++t) {
    const Index col = 1 + t;
    // Sigma cannot overflow as the mean square can, but it is NaN under ridge.
    const double sigma = scaling.from_caller(
        times_two_to(fit.uncertainty.sigma[t], -scaling.weight_exponent / 2), col);
    const double mean_square = times_two_to(fit.in_sample_error[t], -2 * scaling.exponent[col]);
    const double rss = std::isnan(sigma) ? mean_square * totals.weight.hi
                                         : square(sigma) * real(fit.degrees_of_freedom);
    fit.r2[t] = r_squared(rss, totals.centred.diagonal(col).hi);
  }
}

void Absorbed::add_effects(LeastSquaresFit& fit, Job& job) const {
  const std::vector<Levels>& factors = factors_.in_callers_order();
  fit.effects.resize(factors.size());
  for (Index f = 0; f < length(factors); ++f) {
    for (const Index row : factors[f].one_row)
      fit.effects[f].rows.push_back(data_.X.source_row(row));
  }
  for (Index t = 0; t < fit.targets(); ++t) {
    const auto effects = effects_.effects_of(t, fit.coef.data() + (t * data_.X.cols()));
    for (Index f = 0; f < length(factors); ++f) {
      std::vector<double>& values = fit.effects[f].values;
      values.insert(values.end(), effects[f].begin(), effects[f].end());
    }
  }
  fit.separate_parts = factors_.separate_parts(job);
  if (!effects_.converged())
    fit.warn(WarningKind::accuracy,
             "the absorbed effects did not converge; the weights may be too far apart");
}

}  // namespace linregc
