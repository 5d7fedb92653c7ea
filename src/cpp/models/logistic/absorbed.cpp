#include "models/logistic/absorbed.hpp"

#include <unordered_map>

#include "linalg/panel.hpp"
#include "models/glm/solver.hpp"

namespace linregc {
namespace {

// A row of a level whose effect is not finite is fitted for certain.
double misclassified_share(const Dataset& data, const std::vector<const Index*>& keys,
                           const LikelihoodFit& fit, Job& job) {
  std::vector<std::unordered_map<Index, double>> effect_of(keys.size());
  for (Index factor = 0; factor < length(keys); ++factor) {
    const Effects& effects = fit.effects[factor];
    for (Index level = 0; level < length(effects.rows); ++level)
      effect_of[factor][keys[factor][effects.rows[level]]] = effects.values[level];
  }
  DD mistakes{};
  DD total{};
  std::array<double, kernels::kBlockRows> predictors;
  std::array<double, kernels::kBlockRows> labels;
  std::array<double, kernels::kBlockRows> weights;
  RowParts(data.rows(), 1).for_each_block(0, job, [&](Index row, Index count) {
    data.X.multiply(row, count, fit.coef.data(), fit.intercept[0], predictors.data());
    data.y.read_column(row, count, 0, labels.data());
    data.read_weights(row, count, weights.data());
    for (Index i = 0; i < count; ++i) {
      if (weights[i] == 0) continue;
      const Index source = data.X.source_row(row + i);
      for (Index factor = 0; factor < length(keys); ++factor)
        predictors[i] += effect_of[factor][keys[factor][source]];
      total += DD{weights[i]};
      if (std::isfinite(predictors[i]) && (predictors[i] > 0) != (labels[i] > 0))
        mistakes += DD{weights[i]};
    }
  });
  return mistakes.hi / total.hi;
}

// The root of a logistic fit's covariance has no scale beside it.
void fold_scale_into_root(Uncertainty& uncertainty) {
  for (double& entry : uncertainty.root) entry *= uncertainty.scale[0];
  for (double& entry : uncertainty.own) entry *= uncertainty.scale[0];
  uncertainty.scale = {1};
}

}  // namespace

LogisticFit logistic_with_effects(Dataset data, bool skips_rows,
                                  const std::vector<double>& class_weight,
                                  const LogisticOptions& options, Job& job) {
  std::vector<double> weights;
  if (class_weight[0] != 1 || class_weight[1] != 1) {
    weights.resize(data.rows());
    for (Index row = 0; row < data.rows(); ++row)
      weights[row] = data.weight(row) * class_weight[data.y(row) > 0 ? 1 : 0];
    if (data.has_frequencies) data.frequencies = data.weights;
    data.weights = MatrixView(weights.data(), data.rows());
  }
  GlmOptions binomial;
  static_cast<RegressionOptions&>(binomial) = options;
  static_cast<ErrorOptions&>(binomial) = options;
  binomial.family = GlmFamily::binomial;
  binomial.absorb = options.absorb;
  binomial.base_columns = options.base_columns;
  Distribution distribution(binomial);
  const OutcomeTotals totals = check_outcomes(data, distribution, job);
  distribution.typical_mean = totals.mean;
  GlmFit found = fit_glm_with_effects(data, skips_rows, distribution, totals, binomial, job);

  LogisticFit fit;
  const double deviance = found.deviance;
  static_cast<LikelihoodFit&>(fit) = std::move(found);
  fit.log_likelihood = {-deviance / 2};
  fit.in_sample_error = misclassified_share(data, options.absorb, fit, job);
  fold_scale_into_root(fit.uncertainty);
  return fit;
}

}  // namespace linregc
