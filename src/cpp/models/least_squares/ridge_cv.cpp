// Cross-validated ridge.
#include <numeric>

#include "data/scores.hpp"
#include "linregc/accumulator.hpp"
#include "models/least_squares/least_squares.hpp"
#include "moments/folds.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

LeastSquaresOptions with_alpha(double alpha, bool fit_intercept) {
  LeastSquaresOptions regression;
  regression.alpha = alpha;
  regression.fit_intercept = fit_intercept;
  return regression;
}

// `squares` has a row for each alpha and a column for each fold. Over `weight` they are mean
// squares, in units of 2^exponent, so that none overflows.
void choose_alpha(const Matrix<double>& squares, double weight, int exponent,
                  const std::vector<double>& alphas, RidgeCvFit& fit) {
  for (Index a = 0; a < length(alphas); ++a)
    fit.cv_error.push_back(std::accumulate(squares[a], squares[a] + squares.cols(), 0.0) / weight);
  fit.alpha =
      alphas[std::min_element(fit.cv_error.begin(), fit.cv_error.end()) - fit.cv_error.begin()];
  for (double& error : fit.cv_error) error = times_two_to(error, 2 * exponent);
}

// A fold's moments give its error under any model, and the other folds' moments, merged, give the
// model. So the rows are read once, however many alphas there are.
RidgeCvFit by_moments(const Dataset& data, const FoldRows& rows, const std::vector<double>& alphas,
                      bool fit_intercept, Job& job) {
  const Index d = data.X.cols();
  const Index tasks = length(alphas) * rows.count();
  const Folds folds(
      data, rows, job.threads_for(tasks, kInfinity) * memory_to_solve(d, data.y.cols(), true), job);
  const std::vector<int>& exponent = folds.all.scaling.exponent;
  const int units = *std::max_element(exponent.begin() + d, exponent.end());
  Matrix<double> squares(length(alphas), rows.count());
  job.parallel_for(tasks, real(tasks) * (1e4 + (3 * std::pow(real(d), 3))), [&](Index task) {
    const Index a = task / rows.count();
    const Index f = task % rows.count();
    if (folds.held_out[f].rows == 0) return;
    const LeastSquaresFit fit =
        fit_moments(folds.training[f], nullptr, with_alpha(alphas[a], fit_intercept), job);
    for (Index t = 0; t < data.y.cols(); ++t)
      squares[a][f] +=
          times_two_to(folds.held_out_squares(f, fit, t), 2 * (exponent[d + t] - units));
    job.checkpoint();
  });
  RidgeCvFit fit;
  choose_alpha(squares, folds.all.weight.hi * real(data.y.cols()), units, alphas, fit);
  static_cast<LeastSquaresFit&>(fit) =
      fit_moments(folds.all, &data, with_alpha(fit.alpha, fit_intercept), job);
  return fit;
}

// For data past the cross products.
RidgeCvFit by_refitting(const Dataset& data, const FoldRows& rows,
                        const std::vector<double>& alphas, bool fit_intercept, Job& job) {
  require_usable_values(data, job);
  const Summary targets = summarise({data.y, data.y, data.weights}, job);
  require_some_weight(targets.rows);
  const std::vector<int>& exponent = targets.scaling.exponent;
  const int units = *std::max_element(exponent.begin(), exponent.end());
  Matrix<double> squares(length(alphas), rows.count());
  for (Index f = 0; f < rows.count(); ++f) {
    const RowList fold = rows.held_out(f);
    const ChosenRows test(data, {fold.count, [&](Index i) {
                                   return data.weight(fold.row_at(i)) > 0 ? fold.row_at(i) : -1;
                                 }});
    require_weight_outside(targets.rows - test.data.rows());
    const std::vector<Index> others = rows.training(f);
    const ChosenRows training(data, {length(others), [&](Index i) { return others[i]; }});
    std::vector<double> predictions(test.data.rows());
    for (Index a = 0; a < length(alphas); ++a) {
      job.set_steps((f * length(alphas)) + a, rows.count() * length(alphas));
      const LeastSquaresFit fit =
          fit_least_squares(training.data, with_alpha(alphas[a], fit_intercept), job);
      require_representable(fit, data.X);
      for (Index t = 0; t < fit.targets(); ++t) {
        test.data.X.multiply(0, length(predictions), &fit.coef[t * fit.features()],
                             fit.intercept[t], predictions.data());
        for (Index i = 0; i < length(predictions); ++i) {
          squares[a][f] += times_two_to(test.data.weight(i), -targets.scaling.weight_exponent) *
                           square(times_two_to(predictions[i] - test.data.y(i, t), -units));
        }
      }
    }
  }
  RidgeCvFit fit;
  choose_alpha(squares, targets.weight * real(data.y.cols()), units, alphas, fit);
  static_cast<LeastSquaresFit&>(fit) =
      fit_least_squares(data, with_alpha(fit.alpha, fit_intercept), job);
  return fit;
}

}  // namespace

RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y, const std::vector<double>& alphas,
                    const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  if (alphas.empty()) throw InputError("alphas is empty");
  for (const double alpha : alphas) require_non_negative("each of alphas", alpha);
  const FoldRows rows(data.X, options.folds, options.fold_labels, options);
  RidgeCvFit fit = (is_past_cross_products(data.X) ? by_refitting : by_moments)(
      data, rows, alphas, options.fit_intercept, job);
  check_range_and_warn(fit, X, with_alpha(fit.alpha, options.fit_intercept));
  job.finish();
  return fit;
}

}  // namespace linregc
