#include "models/least_squares/ridge_cv.hpp"

#include "data/checks.hpp"
#include "data/large_factor.hpp"
#include "linalg/shifted_solver.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/ridge_errors.hpp"
#include "penalty/search.hpp"

namespace linregc {
namespace {

// The error is a mean over the targets too.
FoldLosses squared_losses(RidgeErrors& errors, Index targets) {
  FoldLosses losses;
  losses.at = [&errors](const std::vector<double>& alphas) { return errors.squares(alphas); };
  losses.weights = errors.weights().of_fold;
  for (double& weight : losses.weights) weight *= real(targets);
  losses.exponent = 2 * errors.weights().exponent;
  return losses;
}

// Eliminating a large factor makes each alpha's factor cheap, but each target's solve dear.
bool is_quicker_without_elimination(const Dataset& data) {
  const double levels = real(data.levels.count);
  const double others = real(data.X.cols()) - levels;
  return data.X.cols() <= std::min(kMaxShiftedSize, data.rows()) &&
         levels <= others * std::sqrt(real(data.y.cols() - 1));
}

}  // namespace

RidgeCvFit ridge_cv_by_squares(const MatrixView& X, const MatrixView& y,
                               const std::vector<double>& given, const RidgeCvOptions& options,
                               Job& job) {
  Dataset data = with_large_factor({X, y, options.sample_weight}, job);
  const FoldRows rows(data, options, job);
  if (!rows.leave_one_out() && is_quicker_without_elimination(data)) data.levels = {};
  const auto errors = RidgeErrors::of(data, rows, options.fit_intercept, job);

  RidgeCvFit fit;
  if (options.keep_residuals) {
    if (given.empty() || !rows.leave_one_out())
      throw InputError("keep_residuals needs given alphas, and a fold for each row");
    const double count = real(length(given)) * real(data.rows()) * real(y.cols);
    require_memory(count * sizeof(double), "the residuals");
    fit.left_out_residuals.resize(static_cast<std::size_t>(count));
    errors->residuals = fit.left_out_residuals.data();
  }
  if (options.keep_target_errors) {
    if (given.empty() || rows.leave_one_out())
      throw InputError("keep_target_errors needs given alphas, and fewer folds than rows");
    const double count = real(length(given)) * real(rows.count()) * real(y.cols);
    require_memory(count * sizeof(double), "the errors of the targets");
    fit.target_errors.assign(static_cast<std::size_t>(count), kNaN);
    errors->target_errors = fit.target_errors.data();
  }
  const FoldLosses losses = squared_losses(*errors, y.cols);
  ErrorCurve curve = given.empty()
                         ? search_both_ways(losses, ridge_grid(data, options.fit_intercept, job),
                                            options.keep_fold_errors)
                         : search_alphas(losses, given, options.keep_fold_errors);

  fit.alpha = curve.alphas[curve.best];
  fit.alphas = std::move(curve.alphas);
  fit.cv_error = std::move(curve.cv_error);
  fit.fold_errors = std::move(curve.fold_errors);
  static_cast<LeastSquaresFit&>(fit) = errors->fit(fit.alpha);

  check_range_and_warn(fit, X, ridge_options(fit.alpha, options.fit_intercept));
  return fit;
}

}  // namespace linregc
