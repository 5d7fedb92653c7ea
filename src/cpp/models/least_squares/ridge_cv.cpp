// Cross-validated ridge.
#include "data/checks.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/ridge_errors.hpp"

namespace linregc {
namespace {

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
    const double squares =
        sample.weight * real(step) *
        (square(sample.deviation[j]) + (fit_intercept ? 0 : square(sample.mean[j].hi)));
    if (!(squares > 0)) continue;
    const double power =
        std::log10(squares) +
        (std::log10(2.0) * ((2 * sample.scaling.exponent[j]) + sample.scaling.weight_exponent));
    low = std::min(low, power);
    high = std::max(high, power);
  }
  low = std::clamp(std::floor((low <= high ? low : 0) - 4), -250.0, 240.0);
  high = std::clamp(high + 1 + std::log10(1 + (real(data.X.cols()) / real(data.rows()))), low + 5,
                    250.0);
  const double spacing = std::max(kGridStep, (high - low) / kMaxAlphas);
  std::vector<double> alphas;
  for (Index k = 0; real(k - 1) * spacing < high - low; ++k)
    alphas.push_back(std::pow(10, low + (real(k) * spacing)));
  return alphas;
}

// Adds alphas on whichever side the best is last, until the error there stops falling.
Index extend_grid(RidgeErrors& errors, std::vector<double>& alphas, std::vector<double>& squares) {
  constexpr Index kMore = 6;
  constexpr double kFlat = 1e-9;
  for (int round = 0;; ++round) {
    const Index best = std::min_element(squares.begin(), squares.end()) - squares.begin();
    if (best > 0 && best + 1 < length(alphas)) return best;
    const Index inner = best == 0 ? 1 : best - 1;
    if (!(squares[inner] > squares[best] * (1 + kFlat)) || round == 7) return inner;
    std::vector<double> more(kMore);
    for (Index k = 0; k < kMore; ++k)
      more[k] = alphas[best] * std::pow(10, real(best == 0 ? k - kMore : k + 1));
    const std::vector<double> found = errors.squares(more);
    alphas.insert(best == 0 ? alphas.begin() : alphas.end(), more.begin(), more.end());
    squares.insert(best == 0 ? squares.begin() : squares.end(), found.begin(), found.end());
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
  fit.alphas = given.empty() ? first_grid(data, options.fit_intercept, job) : given;
  std::vector<double> squares = errors->squares(fit.alphas);
  const Index best = given.empty()
                         ? extend_grid(*errors, fit.alphas, squares)
                         : std::min_element(squares.begin(), squares.end()) - squares.begin();
  fit.alpha = fit.alphas[best];
  for (const double sum : squares)
    fit.cv_error.push_back(times_two_to(sum / weight, 2 * errors->weights().exponent));
  static_cast<LeastSquaresFit&>(fit) = errors->fit(fit.alpha);

  LeastSquaresOptions chosen;
  chosen.alpha = fit.alpha;
  chosen.fit_intercept = options.fit_intercept;
  check_range_and_warn(fit, X, chosen);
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
