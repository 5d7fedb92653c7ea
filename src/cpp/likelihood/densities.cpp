#include "likelihood/densities.hpp"

#include "kernels/log_link.hpp"
#include "likelihood/binomial_links.hpp"
#include "linalg/constants.hpp"

namespace linregc {
namespace {

// From here on, the series of Stirling and of the digamma function give all the digits.
constexpr double kLargeArgument = 16;
constexpr Index kSmallCounts = 256;
// A smaller share of the largest term of Tweedie's series is lost in the sum.
constexpr double kNegligibleTerm = 3e-17;
// Up to this shape, the ratios of those terms stay in range and keep their digits. Up to this mean,
// the terms that matter are all of small counts.
constexpr double kMaxShapeForRatios = 20;
constexpr double kMaxMeanForRatios = 100;

// exp(x) - 1 - x
double beyond_tangent(double x) {
  if (std::abs(x) < kernels::kNearTangent) return kernels::series_beyond_tangent(x);
  return x == kInfinity ? x : std::exp(x) - 1 - x;
}

// x log(x / m) - x + m, from the logarithm of m.
double divergence(double x, double log_of_mean) {
  return x == 0 ? std::exp(log_of_mean) : x * beyond_tangent(log_of_mean - std::log(x));
}

double computed_factorial_rest(double x) {
  if (x == 0) return 0;
  double large = x;
  double product = 1;
  while (large < kLargeArgument) product *= ++large;
  const double r = 1 / square(large);
  const double series =
      ((1.0 / 12) -
       (r * ((1.0 / 360) - (r * ((1.0 / 1260) - (r * ((1.0 / 1680) - (r / 1188)))))))) /
      large;
  const double log_of_large = std::log(large);
  const double rest = ((kLogOfTwoPi + log_of_large) / 2) + series;
  if (large == x) return rest;
  return rest + (large * (log_of_large - 1)) - std::log(product) - (x * (std::log(x) - 1));
}

// log(x!) - (x log x - x)
double factorial_rest(double x) {
  static const std::vector<double> of_counts = [] {
    std::vector<double> table(kSmallCounts);
    for (Index k = 0; k < kSmallCounts; ++k) table[k] = computed_factorial_rest(real(k));
    return table;
  }();
  const bool is_count = x >= 0 && x < kSmallCounts && x == real(static_cast<Index>(x));
  return is_count ? of_counts[static_cast<Index>(x)] : computed_factorial_rest(x);
}

// digamma(x) - log(x)
double digamma_rest(double x) {
  double large = x;
  double sum = 0;
  while (large < kLargeArgument) sum -= 1 / large++;
  const double r = 1 / square(large);
  const double series =
      r *
      ((1.0 / 12) - (r * ((1.0 / 120) - (r * ((1.0 / 252) - (r * ((1.0 / 240) - (r / 132))))))));
  return sum + (large == x ? 0 : std::log(large / x)) - (0.5 / large) - series;
}

// log((y + theta) / (mean + theta))
double log_of_shifted_ratio(double theta, double y, double mean) {
  const double ratio = (y + theta) / (mean + theta);
  return ratio > 0.5 ? std::log1p((y - mean) / (mean + theta)) : std::log(ratio);
}

// For the families that have no kernel.
double half_deviance(const Distribution& distribution, double y, double predictor) {
  if (distribution.is_binomial()) {
    const auto [success, failure] = binomial_losses(distribution.link, predictor);
    if (y == 0 || y == 1) return y == 1 ? success.loss : failure.loss;
    return divergence(y, -success.loss) + divergence(1 - y, -failure.loss);
  }
  // It is the binomial's, for y successes and theta failures.
  const double theta = distribution.theta;
  const double log_of_ratio = log_of_shifted_ratio(theta, y, std::exp(predictor));
  return divergence(y, predictor + log_of_ratio) + (theta * beyond_tangent(log_of_ratio));
}

kernels::LogLinkRows for_kernel(const Observations& rows) {
  return {rows.padded(), rows.y.data(), rows.weight.data(), rows.predictor[0]};
}

}  // namespace

RowValues half_deviances(const Distribution& distribution, const Observations& rows) {
  RowValues found;
  const double* predictor = rows.predictor[0];
  if (distribution.link == Link::identity) {
    for (Index i = 0; i < rows.count; ++i) found[i] = square(rows.y[i] - predictor[i]) / 2;
    return found;
  }
  if (distribution.has_power_variance()) {
    kernels::active<kernels::LogLinkKernels>().half_deviances(for_kernel(rows), distribution.power,
                                                              found.data());
  } else {
    for (Index i = 0; i < rows.count; ++i)
      found[i] = half_deviance(distribution, rows.y[i], predictor[i]);
  }
  for (Index i = 0; i < rows.count; ++i) {
    if (std::isinf(predictor[i]))
      found[i] = distribution.open_side(rows.y[i]) * predictor[i] > 0 ? 0 : kInfinity;
  }
  return found;
}

SaturatedDensity::SaturatedDensity(const Distribution& distribution) : distribution_(distribution) {
  const double p = distribution.power;
  if (p <= 1 || p >= 2) return;
  shape_ = (2 - p) / (p - 1);
  log_of_two_less_power_ = std::log(2 - p);
  for (Index count = 0; count < kSmallCounts; ++count) {
    logs_.push_back(std::log(real(count)));
    constants_.push_back(std::log(real(count) * shape_) - factorial_rest(real(count)) -
                         factorial_rest(real(count) * shape_));
  }
  if (shape_ > kMaxShapeForRatios) return;
  ratios_.resize(kSmallCounts - 1);
  for (Index k = 1; k < length(ratios_); ++k) {
    const double rise = logs_[k + 1] + (real(k) * std::log1p(1 / real(k))) - 1;  // of k log k - k
    ratios_[k] = std::exp(constants_[k + 1] - constants_[k] - ((1 + shape_) * rise));
  }
}

// The sum of all the terms over that of `count` amounts. Each follows from its neighbour.
double SaturatedDensity::sum_by_ratios(Index count, double log_of_mean) const {
  const double factor = std::exp((1 + shape_) * log_of_mean);
  double sum = 1;
  double term = 1;
  for (Index k = count; k < length(ratios_) && term > kNegligibleTerm; ++k) {
    term *= ratios_[k] * factor;
    sum += term;
  }
  term = 1;
  for (Index k = count - 1; k >= 1 && term > kNegligibleTerm; --k) {
    term /= ratios_[k] * factor;
    sum += term;
  }
  return sum;
}

// The chance of so many amounts, times y and the density of their sum.
double SaturatedDensity::log_of_term(double count, double mean_count, double log_of_mean) const {
  if (count < kSmallCounts) {
    const auto k = static_cast<Index>(count);
    return constants_[k] -
           ((1 + shape_) * ((count * (logs_[k] - log_of_mean)) + mean_count - count));
  }
  return std::log(count * shape_) - factorial_rest(count) - factorial_rest(count * shape_) -
         ((1 + shape_) * count * beyond_tangent(std::log1p((mean_count - count) / count)));
}

// y is the sum of a Poisson number of gamma amounts. The terms form a bell, which may be sampled in
// steps of half its width with no loss.
double SaturatedDensity::tweedie(double log_of_y, double log_of_precision) const {
  constexpr double kMinWidthToSample = 12;
  constexpr double kNormalCount = 1e14;  // from which on the density is the normal one
  const double p = distribution_.power;
  const double log_of_mean = ((2 - p) * log_of_y) + log_of_precision - log_of_two_less_power_;
  const double mean = std::exp(log_of_mean);
  if (!(mean < kNormalCount)) return (log_of_precision - kLogOfTwoPi - (p * log_of_y)) / 2;
  const double below = std::max(1.0, std::floor(mean));
  if (!ratios_.empty() && mean <= kMaxMeanForRatios) {
    return log_of_term(below, mean, log_of_mean) - log_of_y +
           std::log(sum_by_ratios(static_cast<Index>(below), log_of_mean));
  }
  const double width = std::sqrt(mean / (1 + shape_));
  const double stride = width < kMinWidthToSample ? 1 : std::floor(width / 2);
  const double peak =
      std::max(log_of_term(below, mean, log_of_mean), log_of_term(below + 1, mean, log_of_mean));
  double sum = 0;
  for (const double step : {-stride, stride}) {
    double count = step < 0 ? below : below + stride;
    while (count >= 1) {
      const double term = std::exp(log_of_term(count, mean, log_of_mean) - peak);
      if (!(term > kNegligibleTerm)) break;
      sum += term;
      count += step;
    }
  }
  return peak + std::log(sum * stride) - log_of_y;
}

double SaturatedDensity::log_of_count(double y, double precision) const {
  if (distribution_.is_binomial())
    return factorial_rest(precision) - factorial_rest(y * precision) -
           factorial_rest((1 - y) * precision);
  const double theta = distribution_.theta;
  if (theta < kInfinity)
    return factorial_rest(y + theta) - factorial_rest(theta) - factorial_rest(y) -
           std::log1p(y / theta);
  return -factorial_rest(y * precision);
}

RowValues SaturatedDensity::logs(const Observations& rows, const RowValues& precisions) const {
  RowValues found;
  const double p = distribution_.power;
  if (!distribution_.has_dispersion() || p == 1) {
    for (Index i = 0; i < rows.count; ++i)
      found[i] = precisions[i] == 0 ? 0 : log_of_count(rows.y[i], precisions[i]);
    return found;
  }
  RowValues log_of_y;
  kernels::active<kernels::LogLinkKernels>().logarithms(for_kernel(rows), log_of_y.data());
  // Without weights, all the rows have one precision.
  double precision = 0;
  double log_of_precision = 0;
  double rest = 0;
  for (Index i = 0; i < rows.count; ++i) {
    found[i] = 0;
    if (precisions[i] == 0) continue;
    if (precisions[i] != precision) {
      precision = precisions[i];
      log_of_precision = std::log(precision);
      if (p == 2) rest = factorial_rest(precision);
    }
    if (p == 0 || p == 3) {
      found[i] = (log_of_precision - kLogOfTwoPi - (p * log_of_y[i])) / 2;
    } else if (p >= 2) {
      found[i] = p == 2 ? log_of_precision - log_of_y[i] - rest : kNaN;
    } else if (rows.y[i] > 0) {
      found[i] = tweedie(log_of_y[i], log_of_precision);
    }
  }
  return found;
}

double theta_score(double theta, double y, double mean) {
  const double log_of_ratio = log_of_shifted_ratio(theta, y, mean);
  return (y == 0 ? 0 : digamma_rest(y + theta) - digamma_rest(theta)) -
         beyond_tangent(log_of_ratio);
}

}  // namespace linregc
