#include "models/glm/statistics.hpp"

#include "likelihood/densities.hpp"

namespace linregc {
namespace {

double half_deviance_of(const Observations& rows, const Distribution& distribution) {
  RowValues halves = half_deviances(distribution, rows);
  for (Index i = 0; i < rows.count; ++i) halves[i] = rows.weight[i] > 0 ? halves[i] : 0;
  return dot(rows.weight.data(), halves.data(), rows.count);
}

double pearson_squares(const Observations& rows) {
  double sum = 0;
  for (Index i = 0; i < rows.count; ++i) {
    const double residual = rows.residual[0][i];
    if (residual != 0) sum += residual * (residual / rows.information[i]);
  }
  return sum;
}

// In a family with a dispersion, a relative weight is a precision. Any other weight counts its row
// so many times.
double saturated_likelihood(const PredictedRows& predicted, const Distribution& distribution,
                            double dispersion, Job& job) {
  const Dataset& data = predicted.data;
  const SaturatedDensity density(distribution);
  const bool are_precisions = distribution.has_dispersion() && !data.has_frequencies;
  const auto unneeded = [](Index /*row*/, Observations& /*rows*/) {};
  const auto add = [&](Index row, Observations& rows, double* sums) {
    RowValues weights;
    RowValues precisions;
    data.read_weights(row, rows.count, weights.data());
    precisions.fill(1);
    if (data.trials.given()) data.trials.read_column(row, rows.count, 0, precisions.data());
    for (Index i = 0; i < rows.count; ++i) {
      const double precision = precisions[i] / dispersion;
      precisions[i] = weights[i] == 0 ? 0 : precision * (are_precisions ? weights[i] : 1);
    }
    if (are_precisions) weights.fill(1);
    sums[0] += dot(weights.data(), density.logs(rows, precisions).data(), rows.count);
  };
  return sum_over_rows({data, predicted.request, 0, [&] { return unneeded; }}, 1, add, job)[0];
}

std::vector<double> deviance_and_pearson(const PredictedRows& predicted, Job& job) {
  const Distribution& distribution = predicted.request.distribution.value();
  const auto family = Family::of(distribution);
  const auto add = [&](Index /*row*/, Observations& rows, double* sums) {
    sums[0] += half_deviance_of(rows, distribution);
    family->evaluate(rows, 1);
    sums[1] += pearson_squares(rows);
  };
  const std::vector<double> sums = sum_over_rows(predicted, 2, add, job);
  const int units = predicted.request.scaling.weight_exponent;
  return {times_two_to(2 * sums[0], units), times_two_to(sums[1], units)};
}

std::vector<double> sum_theta_scores(const PredictedRows& predicted, double theta, Job& job) {
  const auto add = [&](Index /*row*/, Observations& rows, double* sums) {
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] > 0)
        sums[0] += rows.weight[i] * theta_score(theta, rows.y[i], std::exp(rows.predictor[0][i]));
    }
  };
  return sum_over_rows(predicted, 1, add, job);
}

std::vector<double> excess_variance(const PredictedRows& predicted, Job& job) {
  const auto add = [](Index /*row*/, Observations& rows, double* sums) {
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] == 0) continue;
      const double mean = std::exp(rows.predictor[0][i]);
      sums[0] += rows.weight[i] * (square(rows.y[i] - mean) - rows.y[i]);
      sums[1] += rows.weight[i] * square(mean);
    }
  };
  return sum_over_rows(predicted, 2, add, job);
}

}  // namespace

double deviance_of(const PredictedRows& predicted, Job& job) {
  const Distribution& distribution = predicted.request.distribution.value();
  const auto add = [&](Index /*row*/, Observations& rows, double* sums) {
    sums[0] += half_deviance_of(rows, distribution);
  };
  return times_two_to(2 * sum_over_rows(predicted, 1, add, job)[0],
                      predicted.request.scaling.weight_exponent);
}

std::vector<double> sum_terms(const PredictedRows& predicted, Terms terms, double parameter,
                              Job& job) {
  switch (terms) {
    case Terms::deviance:
      return {deviance_of(predicted, job)};
    case Terms::deviance_and_pearson:
      return deviance_and_pearson(predicted, job);
    case Terms::saturated_likelihood:
      return {
          saturated_likelihood(predicted, predicted.request.distribution.value(), parameter, job)};
    case Terms::theta_score:
      return sum_theta_scores(predicted, parameter, job);
    default:
      return excess_variance(predicted, job);
  }
}

void add_statistics(const GlmSolver& solver, const Distribution& distribution, GlmFit& fit) {
  const std::vector<double> sums = solver.sum(Terms::deviance_and_pearson, 0);
  fit.deviance = sums[0];
  fit.dispersion = fit.degrees_of_freedom > 0 ? sums[1] / real(fit.degrees_of_freedom) : kNaN;
  // Tweedie's power 1 has a density only on multiples of the dispersion, so it takes Poisson's.
  const double dispersion =
      distribution.has_dispersion() && distribution.power != 1 ? fit.dispersion : 1;
  fit.log_likelihood = {dispersion == 0 ? kInfinity
                                        : solver.sum(Terms::saturated_likelihood, dispersion)[0] -
                                              (fit.deviance / (2 * dispersion))};
}

}  // namespace linregc
