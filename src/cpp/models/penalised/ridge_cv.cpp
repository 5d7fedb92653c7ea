// The public calls of ridge_cv, which choose between the squared loss and a deviance.
#include "models/least_squares/ridge_cv.hpp"

#include "data/checks.hpp"
#include "models/penalised/fits.hpp"

namespace linregc {
namespace {

// `alphas` is empty for a grid of its own.
RidgeCvFit ridge_cv_by_likelihood(const MatrixView& X, const MatrixView& y,
                                  const std::vector<double>& alphas, const RidgeCvOptions& options,
                                  Job& job) {
  if (options.keep_residuals) throw InputError("keep_residuals is for the squared loss");
  if (options.keep_target_errors) throw InputError("keep_target_errors is for the squared loss");
  const LikelihoodData rows(X, y, options.sample_weight, options, options.fit_intercept, job);
  const Net net({0, false, false, {}}, options.fit_intercept, X.cols);
  FoldDeviances folds(rows, net, options, true, job);
  ErrorCurve curve;
  if (alphas.empty()) {
    std::vector<double> grid = ridge_grid(rows.data, options.fit_intercept, job);
    for (double& alpha : grid) alpha *= rows.loss.curvature / rows.loss.weight;
    curve = search_both_ways(folds.losses(), grid, options.keep_fold_errors);
  } else {
    curve = search_alphas(folds.losses(), alphas, options.keep_fold_errors);
  }

  RidgeCvFit fit;
  fit.alpha = curve.alphas[curve.best];
  fit.alphas = std::move(curve.alphas);
  fit.cv_error = std::move(curve.cv_error);
  fit.fold_errors = std::move(curve.fold_errors);
  LikelihoodPath path(rows, net, job);
  path.extend({fit.alpha / rows.loss.to_caller(rows.loss.weight)}, false);
  static_cast<LinearModel&>(fit) = path.fit;
  static_cast<Warnings&>(fit) = path.fit;
  static_cast<Deviances&>(fit) = path.fit;
  fit.in_sample_error = path.fit.in_sample_error;
  fit.r2 = path.fit.r2;
  fit.coef_stderr.assign(fit.coef.size(), kNaN);
  fit.intercept_stderr.assign(fit.intercept.size(), kNaN);
  fit.n_samples = path.fit.n_samples;
  folds.add_warnings(fit);
  require_representable(fit, X);
  return fit;
}

RidgeCvFit search(const MatrixView& X, const MatrixView& y, const std::vector<double>& given,
                  const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  for (const double alpha : given) require_non_negative("each of alphas", alpha);
  RidgeCvFit fit;
  if (has_squared_loss(options)) {
    const ShiftedTarget target(X, y, options.sample_weight, options, job);
    fit = ridge_cv_by_squares(X, target.view, given, options, job);
    target.describe(fit.in_sample_error, fit);
  } else {
    fit = ridge_cv_by_likelihood(X, y, given, options, job);
  }
  job.finish();
  return fit;
}

}  // namespace

RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y, const std::vector<double>& alphas,
                    const RidgeCvOptions& options) {
  if (alphas.empty()) throw InputError("alphas is empty");
  return search(X, y, alphas, options);
}

RidgeCvFit ridge_cv_on_grid(const MatrixView& X, const MatrixView& y,
                            const RidgeCvOptions& options) {
  return search(X, y, {}, options);
}

}  // namespace linregc
