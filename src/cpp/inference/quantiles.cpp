// The quantiles of Student's t and of F, by bisection on their tails.
#include "inference/quantiles.hpp"

#include <cmath>
#include <limits>

#include "linalg/matrix.hpp"

namespace linregc {
namespace {

constexpr double kRootOfPi = 1.7724538509055160273;
// From here on, the series for the ratio of gammas is exact to 1e-16.
constexpr double kLargeShape = 100;
// With more degrees of freedom than this times 3 + z^2, Fisher's expansion is exact to 1e-15.
constexpr double kNearlyNormal = 300;
// Below that, the continued fraction converges long before this.
constexpr int kMaxTerms = 1000;

// 1 / B(a, 1/2). lgamma would cancel, and writes to a global.
double inverse_beta(double a) {
  if (a < kLargeShape) return std::tgamma(a + 0.5) / std::tgamma(a) / kRootOfPi;
  const double series =
      (-1 / (8 * a)) + (1 / (192 * std::pow(a, 3))) - (1 / (640 * std::pow(a, 5)));
  return std::sqrt(a) * std::exp(series) / kRootOfPi;
}

// The incomplete beta function over x^a (1 - x)^b / B(a, b), for x < (a + 1) / (a + b + 2): the
// continued fraction of DLMF 8.17.22, by Lentz's method.
double beta_fraction(double a, double b, double x) {
  double value = 1;
  double upper = 1;
  double lower = 0;
  const auto extend = [&](double numerator) {
    upper = 1 + (numerator / upper);
    lower = 1 / (1 + (numerator * lower));
    value *= upper * lower;
    return std::abs((upper * lower) - 1);
  };
  for (int term = 0; term < kMaxTerms; ++term) {
    const double m = term;
    const double at = a + (2 * m);
    const double odd = extend(-(a + m) * (a + b + m) * x / (at * (at + 1)));
    const double even = extend((m + 1) * (b - m - 1) * x / ((at + 1) * (at + 2)));
    if (odd + even <= 2 * std::numeric_limits<double>::epsilon()) break;
  }
  return 1 / (a * value);
}

// P(T > t) = I(x; freedom / 2, 1/2) / 2, at x = freedom / (freedom + t^2).
double student_tail(double t, double freedom) {
  const double a = freedom / 2;
  const double slope = t / std::sqrt(freedom);
  const double secant = std::hypot(1.0, slope);
  const double sine = slope / secant;
  const double x = square(1 / secant);
  const double power =
      slope < 1 ? std::exp(-a * std::log1p(square(slope))) : std::pow(secant, -freedom);
  const double front = power * sine * inverse_beta(a);
  if (x < (a + 1) / (a + 2.5)) return front * beta_fraction(a, 0.5, x) / 2;
  return (1 - (front * beta_fraction(0.5, a, square(sine)))) / 2;
}

// P(F > f) = I(x; freedom / 2, restrictions / 2), at x = freedom / (freedom + restrictions f).
double f_tail(double f, Index restrictions, double freedom) {
  const double a = freedom / 2;
  const double b = real(restrictions) / 2;
  // 1 / B(a, c + 1) is (a + c) / c times 1 / B(a, c).
  double log_front = std::log(restrictions % 2 == 1 ? inverse_beta(a) : a);
  for (Index twice_c = 2 - (restrictions % 2); twice_c < restrictions; twice_c += 2)
    log_front += std::log1p(freedom / real(twice_c));
  const double odds = f * b / a;
  const double x = 1 / (1 + odds);
  const double front = std::exp(log_front + (b * std::log(odds)) - ((a + b) * std::log1p(odds)));
  if (x < (a + 1) / (a + b + 2)) return front * beta_fraction(a, b, x);
  return 1 - (front * beta_fraction(b, a, odds * x));
}

// The positive point at which a tail falls to `probability`, which is below its value at 0.
template <class Tail>
double point_with_tail(double probability, const Tail& tail) {
  double low = 0;
  double high = 1;
  while (tail(high) > probability) high *= 2;
  for (;;) {
    const double middle = (low / 2) + (high / 2);
    if (middle <= low || middle >= high) return high;
    if (tail(middle) > probability) {
      low = middle;
    } else {
      high = middle;
    }
  }
}

// Abramowitz and Stegun 26.7.5, from the normal quantile z.
double fisher_expansion(double z, double freedom) {
  const double s = square(z);
  const double first = (s + 1) / 4;
  const double second = ((((5 * s) + 16) * s) + 3) / 96;
  const double third = ((((((3 * s) + 19) * s) + 17) * s) - 15) / 384;
  const double fourth = ((((((((79 * s) + 776) * s) + 1482) * s) - 1920) * s) - 945) / 92160;
  double sum = 0;
  for (const double term : {fourth, third, second, first}) sum = (sum + term) / freedom;
  return z * (1 + sum);
}

}  // namespace

double f_quantile(double probability, Index restrictions, double freedom) {
  return point_with_tail(1 - probability,
                         [&](double f) { return f_tail(f, restrictions, freedom); });
}

double t_quantile(double probability, double freedom) {
  const bool is_valid = probability > 0 && probability < 1 && freedom >= 1;
  if (!is_valid) return kNaN;
  if (probability == 0.5) return 0;
  const double tail = std::min(probability, 1 - probability);
  const double z =
      point_with_tail(tail, [](double x) { return std::erfc(x / std::sqrt(2.0)) / 2; });
  const double t = freedom > kNearlyNormal * (3 + square(z))
                       ? fisher_expansion(z, freedom)
                       : point_with_tail(tail, [&](double x) { return student_tail(x, freedom); });
  return probability < 0.5 ? -t : t;
}

}  // namespace linregc
