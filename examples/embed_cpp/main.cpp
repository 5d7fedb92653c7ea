// Fits all four algorithms to eight made-up flats, and predicts for a ninth.
#include <array>
#include <iostream>
#include <linregc/linregc.hpp>

namespace {

// Floor area in square metres, and the year it was built.
constexpr std::array<double, 16> kFlats{45, 1962, 62, 1975, 58,  2004, 81, 1988,
                                        95, 2015, 39, 1999, 120, 1931, 74, 2020};
constexpr std::array<double, 8> kPrice{151, 204, 229, 271, 352, 168, 330, 297};
constexpr std::array<double, 8> kHasLift{0, 0, 1, 0, 1, 1, 0, 1};
constexpr std::array<double, 2> kNewFlat{70, 2010};

void print(const char* name, const linregc::LinearModel& fit, double error, double prediction) {
  std::cout << name << ": coef " << fit.coef[0] << ' ' << fit.coef[1] << " intercept "
            << fit.intercept[0] << " E_in " << error << " prediction " << prediction << '\n';
}

void report(const char* name, const linregc::LinearModel& fit, double error) {
  double price = 0;
  linregc::predict(fit, {kNewFlat.data(), 1, 2}, &price);
  print(name, fit, error, price);
}

void report(const char* name, const linregc::ClassifierFit& fit) {
  double label = 0;
  linregc::classify(fit, fit.classes, {kNewFlat.data(), 1, 2}, &label);
  print(name, fit, fit.in_sample_error, label);
}

}  // namespace

int main() try {
  const linregc::MatrixView X(kFlats.data(), 8, 2);
  const linregc::MatrixView y(kPrice.data(), 8);
  const linregc::MatrixView labels(kHasLift.data(), 8);
  std::cout.precision(17);

  const linregc::LeastSquaresFit exact = linregc::least_squares(X, y);
  report("least_squares", exact, exact.in_sample_error[0]);

  const linregc::GradientDescentFit descent = linregc::gradient_descent(X, y);
  report("gradient_descent", descent, descent.in_sample_error);

  report("perceptron", linregc::perceptron(X, labels));

  linregc::PocketOptions options;
  options.start = linregc::Start::zeros;
  options.seed = 7;
  report("pocket", linregc::pocket(X, labels, options));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
