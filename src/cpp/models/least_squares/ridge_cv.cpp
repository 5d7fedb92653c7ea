// Cross-validated ridge.
#include <numeric>

#include "data/checks.hpp"
#include "data/rounding.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/ridge_errors.hpp"

namespace linregc {
namespace {

// Alphas stay within 10^-kMaxPower and 10^kMaxPower, so that extending the grid cannot overflow.
constexpr double kMaxPower = 295;
constexpr double kGridStep = 1.0 / 3;  // of a power of ten

// Alphas matter from far below the least of the columns' sums of squares to just above the largest.
std::vector<double> first_grid(const Dataset& data, bool fit_intercept, Job& job) {
  constexpr Index kSample = 512;
  constexpr double kMaxAlphas = 60;
  const Index step = divide_up(data.rows(), kSample);
  const Summary sample = summarise(data.slice(0, data.rows() / step, step), job);
  double low = kInfinity;
  double high = -kInfinity;
  for (Index j = 0; j < data.X.cols(); ++j) {
    const double mean = sample.mean[j].hi;
    const bool is_constant =
        deviates_only_by_rounding(sample.deviation[j], mean, data.X.epsilon(j));
    const double variance = is_constant ? 0 : square(sample.deviation[j]);
    const double squares =
        sample.weight * real(step) * (variance + (fit_intercept ? 0 : square(mean)));
    if (!(squares > 0)) continue;
    const double power =
        std::log10(squares) +
        (std::log10(2.0) * ((2 * sample.scaling.exponent[j]) + sample.scaling.weight_exponent));
    low = std::min(low, power);
    high = std::max(high, power);
  }
  if (low <= high && (high < 10 - kMaxPower || low > kMaxPower - 10))
    throw InputError("the units of X put alpha beyond float64; rescale it");
  low = std::max(std::floor((low <= high ? low : 0) - 4), -kMaxPower);
  high = std::clamp(high + 1 + std::log10(1 + (real(data.X.cols()) / real(data.rows()))), low + 5,
                    kMaxPower);
  const double spacing = std::max(kGridStep, (high - low) / kMaxAlphas);
  std::vector<double> alphas;
  for (Index k = 0; real(k - 1) * spacing < high - low; ++k)
    alphas.push_back(std::pow(10, low + (real(k) * spacing)));
  return alphas;
}

// The alphas tried, in order, with their squares in all and, if they are kept, by fold.
struct Trials {
  void insert(Index place, const std::vector<double>& more) {
    const Matrix<double> each = errors.squares(more);
    for (Index a = 0; a < length(more); ++a, ++place) {
      const double* first = each[a];
      alphas.insert(alphas.begin() + place, more[a]);
      squares.insert(squares.begin() + place, std::accumulate(first, first + each.cols(), 0.0));
      if (keeps_folds)
        by_fold.insert(by_fold.begin() + (place * each.cols()), first, first + each.cols());
    }
  }
  [[nodiscard]] Index best() const {
    return std::min_element(squares.begin(), squares.end()) - squares.begin();
  }

  RidgeErrors& errors;
  bool keeps_folds;
  std::vector<double> alphas;
  std::vector<double> squares;
  std::vector<double> by_fold;
};

// Adds alphas on whichever side the best is last, until the error there stops falling.
Index extend_grid(Trials& trials) {
  constexpr Index kMore = 6;  // alphas a round, each a power of ten from the last
  constexpr int kMaxExtensions = 7;
  constexpr double kFlat = 1e-9;  // a relative fall in the error that is too small to pursue
  for (int round = 0;; ++round) {
    const Index best = trials.best();
    if (best > 0 && best + 1 < length(trials.alphas)) return best;
    const Index inner = best == 0 ? 1 : best - 1;
    const bool is_falling = trials.squares[inner] > trials.squares[best] * (1 + kFlat);
    const bool is_out_of_range = std::abs(std::log10(trials.alphas[best])) > kMaxPower;
    if (!is_falling || is_out_of_range || round == kMaxExtensions) return inner;
    std::vector<double> more(kMore);
    for (Index k = 0; k < kMore; ++k)
      more[k] = trials.alphas[best] * std::pow(10, real(best == 0 ? k - kMore : k + 1));
    trials.insert(best == 0 ? 0 : best + 1, more);
  }
}

RidgeCvFit search(const MatrixView& X, const MatrixView& y, const std::vector<double>& given,
                  const RidgeCvOptions& options) {
  Job job(options);
  require_features(X);
  const Dataset data(X, y, options.sample_weight);
  for (const double alpha : given) require_non_negative("each of alphas", alpha);
  const FoldRows rows(data.X, options, options);
  const auto errors = RidgeErrors::of(data, rows, options.fit_intercept, job);
  const double weight = errors->weights().total() * real(y.cols);

  RidgeCvFit fit;
  if (options.keep_residuals) {
    if (given.empty() || !rows.leave_one_out())
      throw InputError("keep_residuals needs given alphas, and a fold for each row");
    const double count = real(length(given)) * real(data.rows()) * real(y.cols);
    require_memory(count * sizeof(double), "the residuals");
    fit.left_out_residuals.resize(static_cast<std::size_t>(count));
    errors->residuals = fit.left_out_residuals.data();
  }
  Trials trials{*errors, options.keep_fold_errors};
  trials.insert(0, given.empty() ? first_grid(data, options.fit_intercept, job) : given);
  const Index best = given.empty() ? extend_grid(trials) : trials.best();

  fit.alphas = trials.alphas;
  fit.alpha = fit.alphas[best];
  const FoldWeights& weights = errors->weights();
  for (const double sum : trials.squares)
    fit.cv_error.push_back(times_two_to(sum / weight, 2 * weights.exponent));
  for (Index k = 0; k < length(trials.by_fold); ++k) {
    const double fold_weight = weights.of_fold[k % rows.count()] * real(y.cols);
    fit.fold_errors.push_back(
        fold_weight > 0 ? times_two_to(trials.by_fold[k] / fold_weight, 2 * weights.exponent)
                        : kNaN);
  }
  static_cast<LeastSquaresFit&>(fit) = errors->fit(fit.alpha);

  check_range_and_warn(fit, X, ridge_options(fit.alpha, options.fit_intercept));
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
