#include "models/penalised/loss.hpp"

#include "data/checks.hpp"
#include "likelihood/densities.hpp"
#include "likelihood/observations.hpp"
#include "likelihood/pass.hpp"
#include "models/glm/solver.hpp"
#include "models/lasso/path.hpp"

namespace linregc {
namespace {

bool has_only_zeros_and_ones(const Dataset& data, Job& job) {
  Ticker tick(job);
  for (Index row = 0; row < data.rows(); ++row) {
    tick();
    const double y = data.y(row);
    if (y != 0 && y != 1 && data.weight(row) > 0) return false;
  }
  return true;
}

// A summary reads float64, which rounds a long integer. This takes a column's mean and deviation
// again, about that rough mean and with the digits that were left out.
void summarise_exactly(const Dataset& data, Index col, Summary& summary, Job& job) {
  const Scaling& scaling = summary.scaling;
  const double origin = summary.mean[col].hi;
  std::array<double, kernels::kBlockRows> high;
  std::array<double, kernels::kBlockRows> low;
  DD sum{};
  DD squares{};
  RowParts(data.rows(), 1).for_each_block(0, job, [&](Index row, Index count) {
    data.X.read_column(row, count, col, high.data());
    data.X.read_column(row, count, col, low.data(), true);
    for (Index i = 0; i < count; ++i) {
      const double weight = times_two_to(data.weight(row + i), -scaling.weight_exponent);
      if (weight == 0) continue;
      const double x =
          (scaling.from_caller(high[i], col) - origin) + scaling.from_caller(low[i], col);
      sum += DD{weight} * DD{x};
      squares += DD{weight} * DD{x} * DD{x};
    }
  });
  const DD mean = sum / DD{summary.weight};
  const double variance = ((squares / DD{summary.weight}) - (mean * mean)).hi;
  summary.mean[col] = DD{origin} + mean;
  // A constant column's is only the rounding of the total weight.
  summary.deviation[col] = variance > kCoefAccuracy * square(mean.hi) ? std::sqrt(variance) : 0;
}

// The expected curvature of a row of weight 1 at the typical mean. For the binomial it is the
// logit's.
double typical_curvature(const Distribution& distribution) {
  const double mean = distribution.typical_mean;
  if (distribution.is_binomial()) return mean * (1 - mean);
  return std::pow(mean, 2 - distribution.power) / (1 + (mean / distribution.theta));
}

}  // namespace

Response::Response(const FamilyOptions& options, Dataset& data, Job& job) {
  if (options.trials.given())
    throw InputError("trials is for glm; pass the shares as y, and the trials as sample_weight");
  FamilyOptions chosen = options;
  if (options.family == GlmFamily::multinomial) {
    if (options.offset.given() || options.exposure.given())
      throw InputError("the multinomial family takes no offset or exposure");
    if (options.link != Link::automatic && options.link != Link::logit)
      throw InputError("the multinomial family's link must be logit");
    chosen.family = GlmFamily::binomial;
  }
  distribution.emplace(chosen);
  if (options.family == GlmFamily::negative_binomial && options.theta == 0)
    throw InputError(
        "pass theta, since deviances compare only at the same theta; glm can estimate it");
  add_family_columns(options, data);
  require_usable_values(data, job);
  if (options.family == GlmFamily::multinomial) {
    classes = std::max<Index>(2, last_class(data, data.rows() + 1, job) + 1);
    if (classes > 2) distribution.reset();
  } else if (distribution->is_binomial() && has_only_zeros_and_ones(data, job)) {
    classes = 2;
  }
}

Misfit misfit_of(const Dataset& rows, PassRequest request, const Parameters& coef, Job& job) {
  if (rows.rows() == 0) return {};
  if (!request.distribution) {
    request.coef = coef;
    const PassSums sums = sum_rows(rows, request, job);
    return {2 * sums.loss.hi, sums.mistakes};
  }
  const Distribution& distribution = *request.distribution;
  const double even_odds = distribution.is_binomial() ? distribution.predictor_near(0.5) : 0;
  const auto add = [&](Index /*row*/, Observations& block, double* sums) {
    const RowValues halves = half_deviances(distribution, block);
    for (Index i = 0; i < block.count; ++i) {
      if (block.weight[i] == 0) continue;
      const double y = block.y[i];
      const double predictor = block.predictor[0][i];
      sums[0] += block.weight[i] * halves[i];
      sums[1] += block.weight[i] * (predictor > even_odds ? 1 - y : y);
    }
  };
  const LinearPredictors predictors(rows, request.scaling, coef);
  const std::vector<double> sums = sum_over_rows(
      {rows, request, rows.X.entries(), [&] { return predictors.make_writer(); }}, 2, add, job);
  return {2 * sums[0], distribution.is_binomial() ? sums[1] : 0};
}

Loss::Loss(const Dataset& rows, const Response& response, bool with_intercept, const char* which,
           Job& job)
    : data(rows), fit_intercept(with_intercept), summary(summarise_features(rows, job)) {
  require_some_weight(summary.rows);
  request.scaling = summary.scaling;
  const bool has_long_integers = data.X.has_long_integers();
  for (Index j = 0; j < data.X.cols(); ++j) {
    if (has_long_integers && data.X.epsilon(j) == 0 && !data.X.is_stored_sparse(j))
      summarise_exactly(data, j, summary, job);
    if (fit_intercept && summary.deviation[j] > 0)
      request.scaling.shift[j] =
          choose_shift(summary.mean[j].hi, summary.deviation[j], Precision::double_double);
  }
  weight = summary.weight;
  if (response.distribution) {
    const bool is_logistic = response.classes == 2 && response.distribution->link == Link::logit;
    set_distribution(*response.distribution, is_logistic, which, job);
  } else {
    set_classes(response.classes, which, job);
  }
}

// Two classes under the logit have quicker formulas than a distribution's.
void Loss::set_distribution(Distribution distribution, bool is_logistic, const char* which,
                            Job& job) {
  totals_ = check_outcomes(data, distribution, job);
  if (distribution.family == GlmFamily::gaussian && !(totals_.mean > 0))
    throw InputError(std::string("the link log needs y to have a positive mean in ") + which);
  if (distribution.open_side(totals_.mean) != 0) {
    throw InputError(
        std::string(distribution.is_binomial() ? "y has only one class" : "y is all 0") + " in " +
        which + ", so there is nothing to estimate");
  }
  distribution.typical_mean = totals_.mean;
  distribution_ = distribution;
  if (is_logistic) {
    request.class_weight.assign(2, 1.0);
  } else {
    request = with_distribution(request, distribution, totals_);
    weight =
        times_two_to(weight, summary.scaling.weight_exponent - request.scaling.weight_exponent);
  }
  curvature = weight * typical_curvature(distribution);
  start.resize(request.size());
  if (fit_intercept) start[0] = distribution.predictor_near(totals_.mean) - totals_.mean_offset;
}

void Loss::set_classes(Index classes, const char* which, Job& job) {
  request.class_weight.assign(classes, 1.0);
  require_memory(8 * real(classes) * real(request.width()) * sizeof(double), "the coefficients");
  const std::vector<double> totals = sum_rows(data, request, job).class_totals;
  start.resize(request.size());
  for (Index c = 0; c < classes; ++c) {
    if (totals[c] == 0)
      throw InputError("class " + std::to_string(c) + " of y, counting from 0, has no weight in " +
                       which + "; merge it with another, or drop its rows");
    const double share = totals[c] / weight;
    if (fit_intercept) start[c * request.width()] = std::log(share);
    curvature += totals[c] * (1 - share) / real(classes);
    deviance_of_shares_ -= 2 * totals[c] * std::log(share);
  }
}

double Loss::root_mean_square(Index column) const {
  if (column == 0) return 1;
  const Index j = column - 1;
  return std::hypot(summary.deviation[j], (summary.mean[j] - DD{request.scaling.shift[j]}).hi);
}

bool Loss::is_used(Index column) const {
  if (column == 0) return fit_intercept;
  return fit_intercept ? summary.deviation[column - 1] > 0 : root_mean_square(column) > 0;
}

Workload Loss::workload(const Design& X) const {
  Workload found;
  found.rows = real(X.rows());
  found.features = X.cols();
  found.predictors = request.predictors();
  found.is_sparse = X.is_sparse();
  // Design::entries() counts a sparse entry three times.
  found.entries_in_row = X.is_sparse() ? X.entries() / real(X.rows()) / 3 : real(X.cols());
  return found;
}

double Loss::null_deviance(Job& job) const {
  return distribution_ ? linregc::null_deviance(data, *distribution_, totals_, job)
                       : to_caller(deviance_of_shares_);
}

}  // namespace linregc
