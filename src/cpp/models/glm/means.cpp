// From linear predictors to means and residuals.
#include "data/checks.hpp"
#include "likelihood/densities.hpp"
#include "likelihood/observations.hpp"
#include "linregc/predict.hpp"
#include "models/glm/solver.hpp"

namespace linregc {
namespace {

// The data's X is the column of predictors.
PredictedRows given_predictors(const Dataset& data, const Distribution& distribution) {
  PassRequest request;
  request.distribution = distribution;
  const auto write = [&data](Index row, Observations& rows) {
    data.X.read_column(row, rows.count, 0, rows.predictor[0]);
    add_offset(data, row, rows);
  };
  return {data, request, real(data.rows()), [write] { return write; }};
}

void require_as_fitted(const char* name, bool was_given, const MatrixView& column) {
  if (was_given && !column.given())
    throw InputError(std::string("the model was fitted with an ") + name +
                     ", so it needs one to predict");
  if (!was_given && column.given())
    throw InputError(std::string("the model was fitted without an ") + name);
}

double residual_of(const Observations& rows, Index i, const Distribution& distribution,
                   ResidualKind kind, double half_deviance) {
  const double predictor = rows.predictor[0][i];
  const double response = rows.y[i] - distribution.mean_at(predictor);
  if (kind == ResidualKind::response || std::isnan(response)) return response;
  if (rows.weight[i] == 0 || (response == 0 && std::isinf(predictor))) return 0;
  if (distribution.link == Link::identity) return std::sqrt(rows.weight[i]) * response;
  const double score = rows.residual[0][i];
  if (kind == ResidualKind::pearson) return score == 0 ? 0 : score / std::sqrt(rows.information[i]);
  return std::copysign(std::sqrt(2 * rows.weight[i] * half_deviance),
                       response == 0 ? score : response);
}

}  // namespace

void means_of_predictors(const MatrixView& predictors, const FamilyOptions& family, double* out,
                         const RunOptions& options) {
  Job job(options);
  const Distribution distribution(family);
  require_vector("the predictors", predictors, predictors);
  // A y that every family can have.
  const double half = 0.5;
  Dataset data(predictors, Design::constant(&half, Design(predictors).rows()), {});
  add_family_columns(family, data);
  data.trials = {};
  if (data.rows() == 0) return;
  check_outcomes(data, distribution, job);
  const auto write = [&](Index row, Observations& rows, double* /*sums*/) {
    for (Index i = 0; i < rows.count; ++i)
      out[row + i] = distribution.mean_at(rows.predictor[0][i]);
  };
  sum_over_rows(given_predictors(data, distribution), 0, write, job);
  job.finish();
}

void predict_means(const GlmFit& fit, const MatrixView& X, const MatrixView& offset,
                   const MatrixView& exposure, double* out, const RunOptions& options) {
  require_as_fitted("offset", fit.has_offset, offset);
  require_as_fitted("exposure", fit.has_exposure, exposure);
  if (!fit.effects.empty())
    throw InputError(
        "the model has absorbed effects; add them to predict(), and call means_of_predictors()");
  FamilyOptions family;
  family.family = fit.link >= Link::logit ? GlmFamily::binomial : GlmFamily::gaussian;
  family.link = fit.link;
  family.offset = offset;
  family.exposure = exposure;
  predict(fit, X, out, options);
  means_of_predictors(MatrixView(out, Design(X).rows()), family, out, options);
}

void glm_residuals(const MatrixView& predictors, const MatrixView& y,
                   const MatrixView& sample_weight, const FamilyOptions& family, ResidualKind kind,
                   double* out, const RunOptions& options) {
  Job job(options);
  const Distribution distribution(family);
  require_option(kind <= ResidualKind::deviance, "kind", static_cast<int>(kind),
                 "response, pearson or deviance");
  if (family.family == GlmFamily::negative_binomial && family.theta == 0)
    throw InputError("the residuals need the fit's theta");
  require_vector("the predictors", predictors, y);
  require_vector("y", y, predictors);
  Dataset data(predictors, y, sample_weight);
  add_family_columns(family, data);
  if (data.rows() == 0) return;
  check_outcomes(data, distribution, job);
  // A row of weight 0 still has a response residual.
  if (kind == ResidualKind::response) data.weights = {};
  const auto formulas = Family::of(distribution);
  const auto write = [&](Index row, Observations& rows, double* /*sums*/) {
    if (distribution.link != Link::identity) formulas->evaluate(rows, 1);
    const RowValues halves =
        kind == ResidualKind::deviance ? half_deviances(distribution, rows) : RowValues{};
    for (Index i = 0; i < rows.count; ++i)
      out[row + i] = residual_of(rows, i, distribution, kind, halves[i]);
  };
  sum_over_rows(given_predictors(data, distribution), 0, write, job);
  job.finish();
}

}  // namespace linregc
