#include "models/least_squares/steering.hpp"

#include "models/common/predict.hpp"

namespace linregc {
namespace {

// With a larger error, refinement takes too many passes, and a dependency could pass unseen.
constexpr double kMaxSteeringError = 0.01;
// A sample has so many rows for each column. That makes its error a few times the whole's.
constexpr Index kSampledRowsPerColumn = 2;
constexpr double kMaxSampleError = 5 * kMaxSteeringError;
// A sample that is more than one part in so many would save too little to repay its factor.
constexpr Index kMinSampleSpacing = 3;
// Sums of squares within this factor of 1 are far from float32's overflow and underflow.
constexpr double kFloat32Range = 0x1p60;
// A penalty below this share of the smallest eigenvalue hides neither the rank nor the condition.
constexpr double kFaintShare = 0.01;
// The smallest singular value must be so many times what the columns' rounding could explain.
constexpr double kClearOfRounding = 10;

// How much centring magnifies the errors of the sums. Infinite if they are out of range, as after
// a NaN.
double cancellation_in(const CentredGram& matrix) {
  double most = 1;
  for (Index j = 0; j < matrix.size(); ++j) {
    const bool is_in_range =
        matrix.diagonal(j) > 1 / kFloat32Range && matrix.gram(j, j) < kFloat32Range;
    if (!is_in_range) return kInfinity;
    most = std::max(most, matrix.gram(j, j) / matrix.diagonal(j));
  }
  return most;
}

std::optional<Steering> factor_within(double max_error, const CentredGram& matrix,
                                      const std::vector<double>& penalty, Job& job) {
  const double unit_error = kFloat32Error * cancellation_in(matrix);
  if (!(unit_error <= max_error)) return {};
  Float32Factor factor(matrix, penalty, job);
  if (!factor.is_positive_definite()) return {};
  const Cholesky::Spectrum spectrum = factor.spectrum(job);
  const double error = unit_error * spectrum.largest / square(spectrum.smallest);
  if (!(error <= max_error)) return {};
  return Steering{std::move(factor), spectrum, error, spectrum.largest / spectrum.smallest};
}

}  // namespace

Summary summarise_sample(const Dataset& data, Job& job) {
  // The fewest put a mean within about a quarter of a deviation. More are taken if they cost
  // little.
  constexpr Index kFewest = 16;
  constexpr Index kMost = 64;
  const Index count = std::min(data.rows(), std::clamp(data.rows() / kMost, kFewest, kMost));
  return summarise(data.slice(0, count, count > 1 ? (data.rows() - 1) / (count - 1) : 1), job);
}

SteeringScalings::SteeringScalings(const Summary& sample, bool fit_intercept)
    : of_products(sample.scaling), of_passes(sample.scaling) {
  constexpr double kMaxUnshifted = 2.5;  // deviations from 0, which cost a residual under 2 bits
  for (Index j = 0; j < length(sample.mean) && fit_intercept; ++j) {
    const double mean = sample.mean[j].hi;
    of_products.shift[j] = choose_shift(mean, sample.deviation[j], Precision::float64);
    if (std::abs(mean) > kMaxUnshifted * sample.deviation[j])
      of_passes.shift[j] = of_products.shift[j];
  }
}

std::optional<Steering> find_steering(Float32Gram& gram, Index rows,
                                      const std::function<CentredGram()>& centre,
                                      const std::vector<double>& penalty,
                                      const std::function<double(Index)>& rounding, Job& job) {
  const Index size = length(penalty);
  const std::vector<double> no_penalty(size);
  const Index blocks = divide_up(rows, kernels::kBlockRows);
  const Index spacing = blocks / (1 + (kSampledRowsPerColumn * size / kernels::kBlockRows));
  std::vector<Index> sampled;
  std::vector<Index> others;
  for (Index block = 0; block < blocks; ++block)
    (spacing >= kMinSampleSpacing && block % spacing == 0 ? sampled : others).push_back(block);
  if (!sampled.empty()) {
    gram.add(sampled, job);
    if (!factor_within(kMaxSampleError, centre(), no_penalty, job)) return {};
  }
  gram.add(others, job);

  const CentredGram matrix = centre();
  std::optional<Steering> steering = factor_within(kMaxSteeringError, matrix, penalty, job);
  if (!steering) return {};
  double penalty_share = 0;
  double squared_rounding = 0;
  for (Index j = 0; j < size; ++j) {
    penalty_share = std::max(penalty_share, penalty[j] / matrix.diagonal(j));
    squared_rounding += square(rounding(j)) / matrix.diagonal(j);
  }
  double smallest = steering->spectrum.smallest;
  if (penalty_share > kFaintShare * square(smallest)) {
    const std::optional<Steering> plain = factor_within(kMaxSteeringError, matrix, no_penalty, job);
    if (!plain) return {};
    smallest = plain->spectrum.smallest;
    steering->condition = plain->condition;
  }
  if (!(smallest > kClearOfRounding * std::sqrt(squared_rounding))) return {};
  return steering;
}

void Convergence::record(double step) {
  // Errors shrink geometrically: as the factor's error predicts, unless the steps show worse.
  remaining_ = step == 0 ? 0 : step * std::clamp(step / last_, error_, 1.0);
  last_ = step;
  ++steps_;
}

Moments target_moments(const Dataset& data, Job& job) {
  Dataset targets = data;
  targets.X = data.X.column_range(0, 0);
  return compute_moments(targets, Precision::double_double, job);
}

void append_errors(const Moments& targets, Index t, double rss, const Scaling& scaling,
                   LeastSquaresFit& fit) {
  const int exponent = scaling.exponent[length(scaling.exponent) - targets.columns() + t];
  const double squares =
      times_two_to(rss, (2 * (exponent - targets.scaling.exponent[t])) + scaling.weight_exponent -
                            targets.scaling.weight_exponent);
  fit.in_sample_error.push_back(targets.scaling.square_to_caller(squares / targets.weight.hi, t));
  fit.r2.push_back(r_squared(squares, targets.product(t, t, fit.has_constant).hi));
}

}  // namespace linregc
