// Which way to solve: through the products of the columns or of the rows, and in which precision.
#include "data/checks.hpp"
#include "data/levels.hpp"
#include "inference/own_meat.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/precision.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "models/least_squares/steering.hpp"
#include "moments/squared_loss.hpp"
#include "runtime/machine.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Past this, forming the columns' products of wide data takes minutes and gigabytes.
constexpr Index kMaxColumnsForFallback = 6000;
// The message about units names the columns within 2^10 of the largest.
constexpr int kExponentsNamed = 10;

[[noreturn]] void refuse_wide_units(const Dataset& data, Job& job) {
  const std::vector<int> exponent = survey_scaling(data, Precision::float64, job).exponent;
  const int largest = *std::max_element(exponent.begin(), exponent.begin() + data.X.cols());
  std::vector<Index> huge;
  for (Index j = 0; j < data.X.cols(); ++j) {
    if (exponent[j] > largest - kExponentsNamed) huge.push_back(j);
  }
  throw InputError(
      "X has more columns than rows, and units too far apart to solve accurately; rescale " +
      describe_columns(data.X, huge) + " to the size of the others");
}

[[noreturn]] void refuse_robust_errors(const Design& X) {
  throw InputError(
      "X has " + count_of(X.cols(), "feature") +
      ", too many beside its largest factor for "
      "standard errors; pass the large factors as absorb=, or leave out cluster and covariance");
}

LeastSquaresFit fit_by_columns(const Dataset& data, const LeastSquaresOptions& options,
                               bool tries_float64, Job& job) {
  require_memory(
      memory_to_solve(data.X.cols() - data.levels.count, data.y.cols(), options.alpha > 0),
      "the cross products of the columns");
  if (tries_float64 && !is_quicker_in_double_double(data, options.fit_intercept, job)) {
    if (auto fit = solve_normal_equations(data, options, Precision::float64, job))
      return std::move(*fit);
  }
  return solve_normal_equations(data, options, Precision::double_double, job).value();
}

// Conjugate gradients crawl if wide data has columns of very different sizes. So with few rows they
// get only as much time as the products of the rows would take, which are exact.
LeastSquaresFit fit_many_sparse_columns(const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job) {
  constexpr Index kMaxSteps = 20'000;
  constexpr Index kFewestSteps = 200;
  const Index rows = data.rows();
  const Index d = data.X.cols();
  if (rows < d && !switches::ridge_cv_by_rows.is_exceeded_by(rows)) {
    const double entries = data.X.entries();
    const double cycles_by_rows =
        (square(real(rows)) * real(rows) / 10) + (square(entries) / real(d));
    const double cycles_of_step = (4 * entries) + (10 * real(d));
    const Index steps = kFewestSteps + static_cast<Index>(cycles_by_rows / cycles_of_step);
    LeastSquaresFit fit =
        fit_by_conjugate_gradients(data, options, std::min(steps, kMaxSteps), job);
    if (!fit.has_warning(WarningKind::accuracy)) return fit;
    if (auto exact = fit_wide(data, options, job)) return std::move(*exact);
  }
  return fit_by_conjugate_gradients(data, options, kMaxSteps, job);
}

// What float32 saves over what its passes cost, as the columns of very tall data that would gain as
// much. The weights were measured.
double worth_of_float32(const Dataset& data, bool wide) {
  constexpr double kFactorWeight =
      10;  // the saving on d^3 of factoring, over that on n d^2 of sums
  constexpr double kTargetsPerPass = 16;  // so many targets double the time of a pass
  constexpr double kMostGain = 2;         // since the factor of a few bands saves nothing
  constexpr double kWideGain = 3;  // in float64, wide data takes exact passes for each target
  if (wide) return kWideGain * real(data.rows());
  const double d = real(data.X.cols());
  const double saved = 1 + (kFactorWeight * d / real(data.rows()));
  return d * std::min(kMostGain, saved / (1 + (real(data.y.cols()) / kTargetsPerPass)));
}

// Float32 cannot show the rank of columns that are known to be dependent, and leaves no moments.
bool may_steer_in_float32(const Dataset& data, const LeastSquaresOptions& options, bool wide) {
  if (options.alpha == 0 || data.X.cols() == 0 || data.X.is_sparse() || data.grouping != nullptr)
    return false;
  if (!wide &&
      (options.keep_state || data.rows() <= data.X.cols() || data.X.has_every_level_of_a_factor()))
    return false;
  return !data.has_long_integers() &&
         switches::ridge_in_float64.is_exceeded_by(worth_of_float32(data, wide));
}

}  // namespace

// The moments, the factor with its inverse, and the roots or the null space. Ridge factors twice
// more.
double memory_to_solve(Index features, Index targets, bool ridge) {
  return (((ridge ? 6 : 4) * real(features)) + (6 * real(targets))) * sizeof(DD) *
         real(features + 8);
}

// Only the columns' products take in all the digits of long integers.
bool is_wide(const Dataset& data) {
  const Index d = data.X.cols();
  const bool absorbs = data.grouping != nullptr && data.grouping->absorbed > 0;
  return data.rows() < d && !absorbs && (d > kMaxColumnsForFallback || !data.has_long_integers()) &&
         switches::wide_by_columns.is_exceeded_by(d);
}

LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  Job& job) {
  const Index d = data.X.cols();
  if (const LevelRange levels = levels_to_eliminate(data, options, options.alpha, job);
      !levels.is_empty()) {
    Dataset with_levels = data;
    with_levels.levels = levels;
    return fit_by_columns(with_levels, options, true, job);
  }
  if (is_past_cross_products(data.X)) {
    if (is_robust(options) && options.alpha == 0) refuse_robust_errors(data.X);
    LeastSquaresFit fit = fit_many_sparse_columns(data, options, job);
    count_repeats(data, fit, job);
    return fit;
  }
  const bool wide = is_wide(data);
  if (may_steer_in_float32(data, options, wide)) {
    require_memory(memory_to_solve(std::min(data.rows(), d), data.y.cols(), true),
                   wide ? "the products of the rows" : "the cross products of the columns");
    auto fit = wide ? steer_wide_ridge(data, options, job) : steer_tall_ridge(data, options, job);
    if (fit && wide) count_repeats(data, *fit, job);
    if (fit) return std::move(*fit);
  }
  if (wide) {
    require_memory(memory_to_solve(data.rows(), 1, options.alpha > 0), "the products of the rows");
    auto fit = fit_wide(data, options, job);
    if (fit) count_repeats(data, *fit, job);
    // Dependent rows leave degrees of freedom, and only the columns' products give standard errors.
    const bool wants_errors = fit && fit->degrees_of_freedom > 0 && options.alpha == 0;
    if (fit && (!wants_errors || switches::wide_standard_errors.is_exceeded_by(d)))
      return std::move(*fit);
    if (d > kMaxColumnsForFallback) refuse_wide_units(data, job);
  }
  return fit_by_columns(data, options, !wide, job);
}

}  // namespace linregc
