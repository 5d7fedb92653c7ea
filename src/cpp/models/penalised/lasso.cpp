// The lasso's public calls, which choose between the squared loss and a deviance.
#include "data/checks.hpp"
#include "models/lasso/squares.hpp"
#include "models/penalised/fits.hpp"

namespace linregc {
namespace {

LassoCvFit cross_validate_deviance(const LikelihoodData& rows, const Net& net,
                                   const LassoPathOptions& options, Job& job) {
  const ChooseAlphas grid = grid_of(options, rows.data.X.cols());
  FoldDeviances folds(rows, net, options, false, job);
  LikelihoodPath path(rows, net, job);
  const double zeroing = options.alphas.empty() ? path.zeroing_penalty() : 0;
  ErrorCurve curve = search_grid(folds.losses(), zeroing, grid, options);
  path.extend(curve.alphas, false);
  folds.add_warnings(path.fit);
  return with_curve(std::move(path.fit), std::move(curve));
}

// Calls by_squares(y less any offset, net) or by_deviance(rows, net), as the family asks.
template <class BySquares, class ByDeviance>
auto fit_by_loss(const MatrixView& X, const MatrixView& y, const LassoOptions& options,
                 const BySquares& by_squares, const ByDeviance& by_deviance, Job& job) {
  require_features(X);
  const Net net(options, options.fit_intercept, X.cols);
  decltype(by_squares(y, net)) fit;
  if (has_squared_loss(options)) {
    const ShiftedTarget target(X, y, options.sample_weight, options, job);
    fit = by_squares(target.view, net);
    target.describe(fit.in_sample_error, fit);
  } else {
    const LikelihoodData rows(X, y, options.sample_weight, options, options.fit_intercept, job);
    fit = by_deviance(rows, net);
  }
  require_representable(fit, X);
  job.finish();
  return fit;
}

}  // namespace

LassoFit lasso(const MatrixView& X, const MatrixView& y, const LassoOptions& options) {
  Job job(options);
  require_non_negative("alpha", options.alpha);
  const auto by_squares = [&](const MatrixView& target, const Net& net) {
    return lasso_by_squares(X, target, net, options, job);
  };
  const auto by_deviance = [&](const LikelihoodData& rows, const Net& net) {
    LikelihoodPath path(rows, net, job);
    path.extend({options.alpha}, true);
    return std::move(path.fit);
  };
  return fit_by_loss(X, y, options, by_squares, by_deviance, job);
}

LassoFit lasso_path(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options) {
  Job job(options);
  const auto by_squares = [&](const MatrixView& target, const Net& net) {
    return path_by_squares(X, target, net, options, job);
  };
  const auto by_deviance = [&](const LikelihoodData& rows, const Net& net) {
    const ChooseAlphas grid = grid_of(options, X.cols);
    LikelihoodPath path(rows, net, job);
    path.extend(grid(options.alphas.empty() ? path.zeroing_penalty() : 0), true);
    return std::move(path.fit);
  };
  return fit_by_loss(X, y, options, by_squares, by_deviance, job);
}

LassoCvFit lasso_cv(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options) {
  Job job(options);
  const auto by_squares = [&](const MatrixView& target, const Net& net) {
    return cross_validate_squares(X, target, net, options, job);
  };
  const auto by_deviance = [&](const LikelihoodData& rows, const Net& net) {
    return cross_validate_deviance(rows, net, options, job);
  };
  return fit_by_loss(X, y, options, by_squares, by_deviance, job);
}

}  // namespace linregc
