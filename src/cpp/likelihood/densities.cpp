#include "likelihood/densities.hpp"

#include "likelihood/binomial_links.hpp"

namespace linregc {
namespace {

constexpr double kLogOfTwoPi = 1.8378770664093453;
// From here on, the series of Stirling and of the digamma function give all the digits.
constexpr double kLargeArgument = 16;
constexpr Index kSmallCounts = 256;

// exp(x) - 1 - x
double beyond_tangent(double x) {
  constexpr double kSmall = 0.125;
  if (!(std::abs(x) < kSmall)) return x == kInfinity ? x : std::exp(x) - 1 - x;
  constexpr std::array<double, 10> kTaylor{1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                                           1.0 / 5040,     1.0 / 720,     1.0 / 120,    1.0 / 24,
                                           1.0 / 6,        1.0 / 2};
  double sum = 0;
  for (const double coefficient : kTaylor) sum = (sum * x) + coefficient;
  return sum * x * x;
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

double power_half_deviance(double p, double y, double predictor) {
  if (p == 0) return square(y - std::exp(predictor)) / 2;
  if (p == 1) return divergence(y, predictor);
  if (y == 0) return std::exp((2 - p) * predictor) / (2 - p);
  const double log_of_y = std::log(y);
  const double gap = predictor - log_of_y;
  const double of_y = beyond_tangent((1 - p) * gap) / (p - 1);
  if (p == 2) return of_y;
  return std::exp((2 - p) * log_of_y) * (of_y + (beyond_tangent((2 - p) * gap) / (2 - p)));
}

}  // namespace

double half_deviance(const Distribution& distribution, double y, double predictor) {
  if (distribution.link == Link::identity) return square(y - predictor) / 2;
  if (std::isinf(predictor)) return distribution.open_side(y) * predictor > 0 ? 0 : kInfinity;
  if (distribution.has_power_variance())
    return power_half_deviance(distribution.power, y, predictor);
  if (distribution.is_binomial()) {
    const auto [success, failure] = binomial_losses(distribution.link, predictor);
    if (y == 0 || y == 1) return y == 1 ? success.loss : failure.loss;
    return divergence(y, -success.loss) + divergence(1 - y, -failure.loss);
  }
  // It is the binomial's, for y successes and theta failures.
  const double theta = distribution.theta;
  const double mean = std::exp(predictor);
  const double ratio = (y + theta) / (mean + theta);
  const double log_of_ratio =
      ratio > 0.5 ? std::log1p((y - mean) / (mean + theta)) : std::log(ratio);
  return divergence(y, predictor + log_of_ratio) + (theta * beyond_tangent(log_of_ratio));
}

SaturatedDensity::SaturatedDensity(const Distribution& distribution) : distribution_(distribution) {
  const double p = distribution.power;
  if (p <= 1 || p >= 2) return;
  shape_ = (2 - p) / (p - 1);
  for (Index count = 0; count < kSmallCounts; ++count) {
    logs_.push_back(std::log(real(count)));
    constants_.push_back(std::log(real(count) * shape_) - factorial_rest(real(count)) -
                         factorial_rest(real(count) * shape_));
  }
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
double SaturatedDensity::tweedie(double y, double precision) const {
  constexpr double kLogOfNegligible = -38;
  constexpr double kMinWidthToSample = 12;
  constexpr double kNormalCount = 1e14;  // from which on the density is the normal one
  if (y == 0) return 0;
  const double p = distribution_.power;
  const double log_of_y = std::log(y);
  const double log_of_mean = ((2 - p) * log_of_y) + std::log(precision / (2 - p));
  const double mean = std::exp(log_of_mean);
  if (!(mean < kNormalCount)) return (std::log(precision) - kLogOfTwoPi - (p * log_of_y)) / 2;
  const double width = std::sqrt(mean / (1 + shape_));
  const double stride = width < kMinWidthToSample ? 1 : std::floor(width / 2);
  const double below = std::max(1.0, std::floor(mean));
  const double peak =
      std::max(log_of_term(below, mean, log_of_mean), log_of_term(below + 1, mean, log_of_mean));
  double sum = 0;
  for (const double step : {-stride, stride}) {
    double count = step < 0 ? below : below + stride;
    while (count >= 1) {
      const double gap = log_of_term(count, mean, log_of_mean) - peak;
      if (!(gap > kLogOfNegligible)) break;
      sum += std::exp(gap);
      count += step;
    }
  }
  return peak + std::log(sum * stride) - log_of_y;
}

double SaturatedDensity::log_at(double y, double precision) const {
  if (distribution_.is_binomial())
    return factorial_rest(precision) - factorial_rest(y * precision) -
           factorial_rest((1 - y) * precision);
  const double theta = distribution_.theta;
  if (theta < kInfinity)
    return factorial_rest(y + theta) - factorial_rest(theta) - factorial_rest(y) -
           std::log1p(y / theta);
  const double p = distribution_.power;
  if (p == 0) return (std::log(precision) - kLogOfTwoPi) / 2;
  if (p == 1) return -factorial_rest(y * precision);
  if (p < 2) return tweedie(y, precision);
  if (p == 2) return std::log(precision) - std::log(y) - factorial_rest(precision);
  return p == 3 ? (std::log(precision) - kLogOfTwoPi - (3 * std::log(y))) / 2 : kNaN;
}

double theta_score(double theta, double y, double mean) {
  const double ratio = (y + theta) / (mean + theta);
  const double log_of_ratio =
      ratio > 0.5 ? std::log1p((y - mean) / (mean + theta)) : std::log(ratio);
  return (y == 0 ? 0 : digamma_rest(y + theta) - digamma_rest(theta)) -
         beyond_tangent(log_of_ratio);
}

}  // namespace linregc
