// Cross-validated ridge.
#include "data/checks.hpp"
#include "linregc/accumulator.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/ridge_errors.hpp"

namespace linregc {

RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y, const std::vector<double>& alphas,
                    const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  if (alphas.empty()) throw InputError("alphas is empty");
  for (const double alpha : alphas) require_non_negative("each of alphas", alpha);
  const FoldRows rows(data.X, options.folds, options.fold_labels, options);
  const auto errors = RidgeErrors::of(data, rows, options.fit_intercept, job);

  const std::vector<double> squares = errors->squares(alphas);
  RidgeCvFit fit;
  fit.alpha = alphas[std::min_element(squares.begin(), squares.end()) - squares.begin()];
  for (const double sum : squares)
    fit.cv_error.push_back(
        times_two_to(sum / (errors->weight * real(y.cols)), 2 * errors->exponent));
  static_cast<LeastSquaresFit&>(fit) = errors->fit(fit.alpha);

  LeastSquaresOptions chosen;
  chosen.alpha = fit.alpha;
  chosen.fit_intercept = options.fit_intercept;
  check_range_and_warn(fit, X, chosen);
  job.finish();
  return fit;
}

}  // namespace linregc
