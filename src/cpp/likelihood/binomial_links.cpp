#include "likelihood/binomial_links.hpp"

#include "linalg/matrix.hpp"

namespace linregc {
namespace {

// For a link that is symmetric about 0.
BinomialLosses by_sign(double predictor, TailLoss likely, TailLoss unlikely) {
  return predictor > 0 ? BinomialLosses{likely, unlikely} : BinomialLosses{unlikely, likely};
}

BinomialLosses logit_losses(double predictor) {
  const double size = std::abs(predictor);
  const double odds = std::exp(-size);
  const double larger = 1 / (1 + odds);
  const double loss = std::log1p(odds);
  const double curvature = odds * larger * larger;
  return by_sign(predictor, {loss, odds * larger, curvature}, {size + loss, larger, curvature});
}

BinomialLosses probit_losses(double predictor) {
  constexpr double kLogOfRootOfTwoPi = 0.9189385332046728;
  // From here on, so many terms of Laplace's continued fraction give all the digits.
  constexpr double kFarTail = 8;
  constexpr int kTerms = 24;
  const double size = std::abs(predictor);
  const double log_density = -(square(size) / 2) - kLogOfRootOfTwoPi;
  const double density = std::exp(log_density);
  const double tail = std::erfc(size * std::sqrt(0.5)) / 2;
  const double slope = density / (1 - tail);
  const TailLoss likely{-std::log1p(-tail), slope, slope * (slope + size)};
  if (size < kFarTail) {
    const double hazard = density / tail;
    return by_sign(predictor, likely, {-std::log(tail), hazard, hazard * (hazard - size)});
  }
  double excess = 0;  // of the hazard over `size`
  for (int k = kTerms; k >= 1; --k) excess = k / (size + excess);
  const double hazard = size + excess;
  return by_sign(predictor, likely, {std::log(hazard) - log_density, hazard, hazard * excess});
}

BinomialLosses cloglog_losses(double predictor) {
  constexpr double kSmallRate = 1e-5;    // below which two terms of each series are enough
  constexpr double kMaxPredictor = 700;  // so that the rate is finite
  const double rate = std::exp(std::min(predictor, kMaxPredictor));
  const TailLoss failure{rate, rate, rate};
  if (rate < kSmallRate) {
    const double rest = rate * (0.5 - (rate / 12));
    return {{(rate * (0.5 - (rate / 24))) - predictor, 1 - rest, rate * (0.5 - (rate / 6))},
            failure};
  }
  const double of_failure = std::exp(-rate);
  const double of_success = -std::expm1(-rate);
  const double slope = rate * of_failure / of_success;
  const double loss = rate > 1 ? -std::log1p(-of_failure) : -std::log(of_success);
  return {{loss, slope, slope * (rate + slope - 1)}, failure};
}

}  // namespace

BinomialLosses binomial_losses(Link link, double predictor) {
  if (link == Link::logit) return logit_losses(predictor);
  return link == Link::probit ? probit_losses(predictor) : cloglog_losses(predictor);
}

}  // namespace linregc
