// Cross-validated ridge. A fold's moments give its error under any model, and the other folds'
// moments, merged, give the model. So the rows are read once, however many alphas there are.
#include <numeric>

#include "linregc/accumulator.hpp"
#include "linregc/many_fits.hpp"
#include "runtime/checks.hpp"
#include "runtime/machine.hpp"
#include "solvers/least_squares.hpp"

namespace linregc {
namespace {

std::vector<Moments> fold_moments(const Dataset& data, const RidgeCvOptions& options, Job& job) {
  const Index n = data.rows();
  std::optional<Groups> groups;
  if (options.fold_labels != nullptr) groups.emplace(options.fold_labels, n, options);
  const Index count = groups ? groups->count() : options.folds;
  require_option(count >= 2 && count <= n, groups ? "the number of folds" : "folds", real(count),
                 "from 2 to the number of rows");
  // Each fold has its own moments and the others', and each thread solves one at a time.
  const double moments = square(real(data.columns() + 4)) * sizeof(DD);
  require_memory((((2 * real(count)) + 2) * moments) +
                     (job.threads_for(count, kInfinity) * memory_to_solve(data.columns(), true)),
                 "the moments of the folds");

  std::vector<Moments> folds(count);
  const auto start = [&](Index f) { return (f * (n / count)) + std::min(f, n % count); };
  try {
    for (Index f = 0; f < count; ++f) {
      job.checkpoint();
      folds[f] = groups
                     ? moments_of_rows(
                           data, {groups->size(f), [&](Index i) { return groups->row(f, i); }}, job)
                     : final_moments(data.slice(start(f), start(f + 1) - start(f)), job);
    }
  } catch (const InputError&) {
    require_usable_values(data, job);  // names the row by its place in X, not in its fold
    throw;
  }
  return folds;
}

// A fold's weighted sum of squared residuals for one target, in the units of `frame`.
double held_out_squares(const Moments& fold, const LinearModel& model, Index target,
                        const Frame& frame) {
  const Index d = fold.features;
  const int units = frame.exponent[d + target];
  std::vector<DD> residual(fold.columns());  // as a combination of the columns
  // A column of zeros has no scale of its own, and its exponent must not reach the others.
  const auto is_zero = [&](Index j) { return fold.uncentred_norm(j) == 0; };
  if (!is_zero(d + target))
    residual[d + target] = {times_two_to(1.0, fold.frame.exponent[d + target] - units)};
  DD mean = (residual[d + target] * fold.mean(d + target)) -
            DD{times_two_to(model.intercept[target], -units)};
  for (Index j = 0; j < d; ++j) {
    if (is_zero(j)) continue;
    residual[j] = {times_two_to(-model.coef[(target * d) + j], fold.frame.exponent[j] - units)};
    mean += residual[j] * fold.mean(j);
  }
  DD squares = fold.weight * mean * mean;
  for (Index i = 0; i < fold.columns(); ++i) {
    squares += residual[i] * (scaled(dot(fold.centred[i], residual.data(), i), 2.0) +
                              (fold.centred[i][i] * residual[i]));
  }
  if (!std::isfinite(squares.hi)) return kInfinity;
  return times_two_to(std::max(squares.hi, 0.0),
                      fold.frame.weight_exponent - frame.weight_exponent);
}

}  // namespace

RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y, const std::vector<double>& alphas,
                    const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  if (alphas.empty()) throw InputError("alphas is empty");
  for (const double alpha : alphas) require_non_negative("each of alphas", alpha);
  const std::vector<Moments> folds = fold_moments(data, options, job);

  // others[f] merges the folds before f with those after it.
  const Index count = length(folds);
  std::vector<Moments> others(count);
  for (Index f = 1; f < count; ++f) {
    job.checkpoint();
    others[f] = merge(others[f - 1], folds[f - 1]);
  }
  Moments all;
  for (Index f = count - 1; f >= 0; --f) {
    job.checkpoint();
    others[f] = merge(others[f], all);
    all = merge(all, folds[f]);
  }
  require_some_weight(all.rows);
  if (std::any_of(others.begin(), others.end(), [](const Moments& m) { return m.rows == 0; })) {
    throw InputError("sample_weight is positive in only one fold; cross-validation needs two");
  }

  const auto with_alpha = [&](double alpha) {
    LeastSquaresOptions regression;
    regression.alpha = alpha;
    regression.fit_intercept = options.fit_intercept;
    return regression;
  };
  // Errors are compared in units of the largest target, so that none overflows.
  const int units =
      *std::max_element(all.frame.exponent.begin() + X.cols, all.frame.exponent.end());
  Matrix<double> squares(length(alphas), count);
  const double cycles = real(length(alphas) * count) * (1e4 + (3 * std::pow(real(X.cols), 3)));
  job.parallel_for(length(alphas) * count, cycles, [&](Index task) {
    const Index a = task / count;
    const Index f = task % count;
    if (folds[f].rows == 0) return;
    const LeastSquaresFit fit = fit_moments(others[f], nullptr, with_alpha(alphas[a]), job);
    for (Index t = 0; t < y.cols; ++t) {
      squares[a][f] += times_two_to(held_out_squares(folds[f], fit, t, all.frame),
                                    2 * (all.frame.exponent[X.cols + t] - units));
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
  conclude(fit, X, with_alpha(fit.alpha));
  job.finish();
  return fit;
}

}  // namespace linregc
