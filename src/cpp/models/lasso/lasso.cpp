// The lasso's public calls, and non-negative least squares.

#include "data/checks.hpp"
#include "models/lasso/path.hpp"
#include "moments/folds.hpp"

namespace linregc {
namespace {

ChooseAlphas only(double alpha) {
  return [alpha](double /*zeroing*/) { return std::vector<double>{alpha}; };
}

ChooseAlphas grid_of(const LassoPathOptions& options, Index features) {
  require_option(options.smallest > 0, "the smallest share of alpha", options.smallest, "above 0");
  std::vector<double> given = options.alphas;
  for (const double alpha : given) require_non_negative("each of alphas", alpha);
  std::sort(given.rbegin(), given.rend());
  const Index count = given.empty() ? options.n_alphas : length(given);
  require_option(count >= 1, "the number of alphas", real(count), "at least 1");
  require_memory(2 * real(count) * real(features + 4) * sizeof(double), "the path");
  if (given.empty() && options.l1_ratio == 0)
    throw InputError(
        "with l1_ratio = 0 no alpha zeroes the coefficients; list the alphas, or use ridge_cv");
  return [given, count, ratio = options.l1_ratio, smallest = options.smallest](double zeroing) {
    if (!given.empty()) return given;
    std::vector<double> alphas;
    alphas.reserve(count);
    const double largest = zeroing > 0 ? zeroing / ratio : 1;
    if (!(largest < kInfinity))
      throw InputError("the units of X and y put alpha beyond float64; rescale them");
    for (Index k = 0; k < count; ++k)
      alphas.push_back(largest * std::pow(smallest, real(k) / real(std::max<Index>(1, count - 1))));
    return alphas;
  };
}

Dataset with_one_target(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options) {
  require_features(X);
  require_vector("y", y, X);
  return {X, y, options.sample_weight};
}

// `squares` has a row for each fold and a column for each alpha.
void add_errors(const Matrix<double>& squares, const FoldWeights& weights, LassoCvFit& fit) {
  const double total = weights.total();
  const auto folds = real(std::count_if(weights.of_fold.begin(), weights.of_fold.end(),
                                        [](double w) { return w > 0; }));
  for (Index a = 0; a < squares.cols(); ++a) {
    double mean = 0;
    for (Index f = 0; f < squares.rows(); ++f) mean += squares[f][a] / total;
    double variance = 0;
    for (Index f = 0; f < squares.rows(); ++f) {
      const double weight = weights.of_fold[f];
      fit.fold_errors.push_back(weight > 0 ? squares[f][a] / weight : kNaN);
      if (weight > 0) variance += weight / total * square((squares[f][a] / weight) - mean);
    }
    fit.cv_error.push_back(mean);
    fit.cv_stderr.push_back(std::sqrt(variance / (folds - 1)));
  }
  fit.best = std::min_element(fit.cv_error.begin(), fit.cv_error.end()) - fit.cv_error.begin();
  while (fit.cv_error[fit.within_one_stderr] >
         fit.cv_error[fit.best] + (folds > 1 ? fit.cv_stderr[fit.best] : 0))
    ++fit.within_one_stderr;
  for (auto* values : {&fit.cv_error, &fit.cv_stderr, &fit.fold_errors}) {
    for (double& value : *values) value = times_two_to(value, 2 * weights.exponent);
  }
}

// Empty if float64 is not enough.
std::optional<LassoCvFit> by_moments(const Dataset& data, const FoldRows& rows, const Net& net,
                                     const ChooseAlphas& choose_alphas, Precision precision,
                                     Job& job) {
  const double bytes = 3 * sizeof(DD) * square(real(data.X.cols()));
  const FoldMoments folds(data, rows, precision,
                          job.threads_for(rows.count() + 1, kInfinity) * bytes, job);
  // Only the folds' double-double moments know which features are exact whole numbers.
  const auto is_in_doubt = [](const Moments& each) { return !rounded_constants(each).empty(); };
  if (precision == Precision::float64 &&
      (is_in_doubt(folds.all) ||
       std::any_of(folds.training.begin(), folds.training.end(), is_in_doubt)))
    return {};
  const std::vector<double> alphas = choose_alphas(zeroing_penalty(folds.all, 0, net));
  Matrix<double> squares(rows.count(), length(alphas));
  LassoCvFit fit;
  std::atomic<bool> is_enough{true};
  const double cycles = real(rows.count() * length(alphas)) * square(real(data.X.cols() + 30));
  job.parallel_for(rows.count() + 1, cycles, [&](Index f) {
    const bool is_whole = f == rows.count();
    std::optional<LassoFit> path =
        path_from_moments(is_whole ? folds.all : folds.training[f], 0, net, alphas, {}, job);
    if (!path) {
      is_enough = false;
      return;
    }
    if (is_whole) {
      static_cast<LassoFit&>(fit) = std::move(*path);
    } else {
      for (Index a = 0; a < length(alphas); ++a) {
        squares[f][a] = folds.held_out_squares(f, *path, a, 0);
        job.checkpoint();
      }
    }
  });
  if (!is_enough) return {};
  add_errors(squares, folds.weights, fit);
  return fit;
}

LassoCvFit by_rows(const Dataset& data, const FoldRows& rows, const Net& net,
                   const ChooseAlphas& choose_alphas, Job& job) {
  const FoldData folds(data, rows, job);
  LassoCvFit fit;
  static_cast<LassoFit&>(fit) = path_of(data, net, choose_alphas, job);
  Matrix<double> squares(rows.count(), length(fit.alphas));
  for (Index f = 0; f < rows.count(); ++f) {
    const ChosenRows training = folds.training_rows(f);
    const LassoFit path =
        path_of(training.data, net, [&](double /*zeroing*/) { return fit.alphas; }, job);
    job.parallel_for(length(fit.alphas), data.X.entries(), [&](Index a) {
      squares[f][a] = folds.held_out_squares(f, path, a, 0);
      job.checkpoint();
    });
  }
  add_errors(squares, folds.weights, fit);
  return fit;
}

}  // namespace

LassoFit lasso(const MatrixView& X, const MatrixView& y, const LassoOptions& options) {
  Job job(options);
  require_features(X);
  require_non_negative("alpha", options.alpha);
  const Dataset data(X, y, options.sample_weight);
  const Net net(options, options.fit_intercept);
  LassoFit fit = options.alpha * net.l1_ratio > 0 && gains_from_working_set(data)
                     ? path_by_working_set(data, net, only(options.alpha), job)
                     : path_of(data, net, only(options.alpha), job);
  require_representable(fit, X);
  job.finish();
  return fit;
}

LassoFit lasso_path(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options) {
  Job job(options);
  const Dataset data = with_one_target(X, y, options);
  LassoFit fit = path_of(data, {options, options.fit_intercept}, grid_of(options, X.cols), job);
  require_representable(fit, X);
  job.finish();
  return fit;
}

LassoCvFit lasso_cv(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options) {
  Job job(options);
  const Dataset data = with_one_target(X, y, options);
  const Net net(options, options.fit_intercept);
  const ChooseAlphas grid = grid_of(options, X.cols);
  const FoldRows rows(data.X, options, options);
  std::optional<LassoCvFit> fit;
  if (needs_working_set(data)) fit = by_rows(data, rows, net, grid, job);
  if (!fit && !data.has_long_integers())
    fit = by_moments(data, rows, net, grid, Precision::float64, job);
  if (!fit) fit = by_moments(data, rows, net, grid, Precision::double_double, job);
  LassoCvFit found = std::move(fit).value_or(LassoCvFit());  // double-double always gives one
  require_representable(found, X);
  if (!options.keep_fold_errors) found.fold_errors = {};
  job.finish();
  return found;
}

LassoFit solve_non_negative(const Dataset* data, const Moments* moments, double alpha,
                            bool fit_intercept, Job& job) {
  require_some_feature(data != nullptr ? data->X.cols() : moments->features);
  const Net net({0, false, true}, fit_intercept);
  double per_weight = 0;  // the net's alpha is over the total weight
  if (alpha > 0 && data != nullptr) {
    require_usable_values(*data, job);
    const Summary targets = summarise({data->y, data->y, data->weights}, job);
    require_some_weight(targets.rows);
    per_weight = times_two_to(alpha / targets.weight, -targets.scaling.weight_exponent);
  } else if (alpha > 0) {
    per_weight = times_two_to(alpha / moments->weight.hi, -moments->scaling.weight_exponent);
  }
  return data != nullptr ? path_of(*data, net, only(per_weight), job)
                         : fit_of_exact_moments(*moments, net, per_weight, job);
}

}  // namespace linregc
