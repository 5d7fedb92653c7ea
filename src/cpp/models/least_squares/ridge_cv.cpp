// Cross-validated ridge. A fold's moments give its error under any model, and the other folds'
// moments, merged, give the model. So the rows are read once, however many alphas there are.
#include <numeric>

#include "data/checks.hpp"
#include "linregc/accumulator.hpp"
#include "models/least_squares/least_squares.hpp"
#include "moments/folds.hpp"

namespace linregc {
RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y, const std::vector<double>& alphas,
                    const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  if (alphas.empty()) throw InputError("alphas is empty");
  for (const double alpha : alphas) require_non_negative("each of alphas", alpha);
  const double to_solve =
      job.threads_for(2 * length(alphas), kInfinity) * memory_to_solve(data.columns(), true);
  const Folds folds(data, options.folds, options.fold_labels, to_solve, options, job);
  const Index count = length(folds.held_out);
  const Moments& all = folds.all;
  const auto with_alpha = [&](double alpha) {
    LeastSquaresOptions regression;
    regression.alpha = alpha;
    regression.fit_intercept = options.fit_intercept;
    return regression;
  };
  // Errors are compared in units of the largest target, so that none overflows.
  const int units =
      *std::max_element(all.scaling.exponent.begin() + X.cols, all.scaling.exponent.end());
  Matrix<double> squares(length(alphas), count);
  const double cycles = real(length(alphas) * count) * (1e4 + (3 * std::pow(real(X.cols), 3)));
  job.parallel_for(length(alphas) * count, cycles, [&](Index task) {
    const Index a = task / count;
    const Index f = task % count;
    if (folds.held_out[f].rows == 0) return;
    const LeastSquaresFit fit = fit_moments(folds.training[f], nullptr, with_alpha(alphas[a]), job);
    for (Index t = 0; t < y.cols; ++t) {
      squares[a][f] += times_two_to(folds.held_out_squares(f, fit, t),
                                    2 * (all.scaling.exponent[X.cols + t] - units));
    }
    job.checkpoint();
  });

  RidgeCvFit fit;
  for (Index a = 0; a < length(alphas); ++a) {
    fit.cv_error.push_back(std::accumulate(squares[a], squares[a] + count, 0.0) / all.weight.hi /
                           real(y.cols));
  }
  fit.alpha =
      alphas[std::min_element(fit.cv_error.begin(), fit.cv_error.end()) - fit.cv_error.begin()];
  for (double& error : fit.cv_error) error = times_two_to(error, 2 * units);
  static_cast<LeastSquaresFit&>(fit) = fit_moments(all, &data, with_alpha(fit.alpha), job);
  check_range_and_warn(fit, X, with_alpha(fit.alpha));
  job.finish();
  return fit;
}

}  // namespace linregc
