#include "solvers/descent_problem.hpp"

#include "solvers/least_squares.hpp"

namespace linregc {
namespace {

// Stands in for the curvature along a constant that has no penalty.
constexpr double kLeastCurvature = 1e-60;

}  // namespace

DescentProblem::DescentProblem(const Dataset& data, const GradientDescentOptions& options, Job& job)
    : d(data.X.cols),
      targets(data.y.cols),
      fit_intercept(options.fit_intercept),
      squares(SquaredLoss::of(data, job)),
      penalty(options.alpha, squares->exponent, squares->weight_exponent, d),
      pull(d),
      standardiser(d),
      data_(data),
      options_(options),
      job_(job),
      constant_(d) {
  for (Index j = 0; j < d; ++j) {
    pull[j] = penalty.size[j] / squares->weight;
    const double deviation = squares->deviation[j];
    double curvature = square(deviation) + pull[j];
    // A column that varies only by its rounding is constant, unless least squares finds it is not.
    if (options.alpha == 0 && deviation > 0 &&
        deviation <= stored_epsilon(data.X, j) * std::abs(centre(j))) {
      const std::vector<Index>& dependent = best().dependent_columns;
      if (std::binary_search(dependent.begin(), dependent.end(), j) && best().coef[j] == 0)
        curvature = 0;
    }
    if (curvature > 0) standardiser[j] = 1 / std::sqrt(curvature);
  }
  if (!fit_intercept) find_constant();
}

void DescentProblem::find_constant() {
  const double one = 1;
  LeastSquaresOptions regression;
  regression.fit_intercept = false;
  const LeastSquaresFit fit =
      fit_least_squares({data_.X, {&one, data_.rows(), 1, 0, 0}, data_.weights}, regression, job_);
  // A constant that is the small difference of large columns would cost the coefficients their
  // digits.
  double terms = 0;
  for (Index j = 0; j < d; ++j) terms += std::abs(times_two_to(fit.coef[j], units(j)) * centre(j));
  const bool found = fit.has_constant && terms < 1e3;
  double spread = 0;
  for (Index j = 0; j < d; ++j) {
    stiffness_ += square(centre(j) * standardiser[j]);
    if (found) constant_[j] = times_two_to(fit.coef[j], units(j));
    constant_curvature_ += pull[j] * square(constant_[j]);
    spread += square(constant_[j] * squares->deviation[j]);
  }
  // Its variance: from the products where they can show it, and otherwise from its own fit.
  std::vector<double> products(d);
  squares->curvature(constant_.data(), products.data());
  double variance = dot(constant_.data(), products.data(), d);
  if (variance <= 1e-13 * spread) variance = fit.in_sample_error[0];
  constant_varies_ = found && variance > 1e-28 * spread;
  if (constant_varies_) constant_curvature_ += variance;
  constant_curvature_ = found ? std::max(constant_curvature_, kLeastCurvature) : kInfinity;
  stiffness_ += 1 / constant_curvature_;
}

double DescentProblem::extra_curvature() const {
  return constant_curvature_ > kLeastCurvature && constant_curvature_ < kInfinity ? 1 : 0;
}

const LeastSquaresFit& DescentProblem::best() {
  if (!best_) {
    LeastSquaresOptions regression;
    regression.alpha = options_.alpha;
    regression.fit_intercept = fit_intercept;
    best_ = squares->moments() != nullptr
                ? fit_moments(*squares->moments(), nullptr, regression, job_)
                : fit_least_squares(data_, regression, job_);
  }
  return *best_;
}

double DescentProblem::centring_intercept(Index target, const std::vector<double>& coef) const {
  DD intercept = squares->centre[d + target];
  for (Index j = 0; j < d; ++j)
    intercept -= DD{times_two_to(coef[j], -penalty.excess[j])} * squares->centre[j];
  return intercept.hi;
}

// Without an intercept the means add c c^T to the curvature, which Sherman and Morrison's formula
// inverts, and a constant among the columns is one more direction to step in. So the columns'
// offsets slow the descent no more than they do beside an intercept.
double DescentProblem::standardise(const DescentPoint& point, std::vector<double>& step) const {
  double left = 0;  // of the mean residual, after the step
  double along_constant = 0;
  double terms = 0;
  double sum = 0;
  if (!fit_intercept) {
    for (Index j = 0; j < d; ++j) {
      left -= point.gradient[j] * square(standardiser[j]) * centre(j);
      along_constant +=
          constant_[j] * (constant_varies_ ? point.gradient[j] : pull[j] * point.coef[j]);
      terms += std::abs(point.coef[j] * centre(j));
    }
    left = (left + point.mean_residual - (along_constant / constant_curvature_)) / stiffness_;
    sum = square(along_constant + left) / constant_curvature_;
    along_constant = (along_constant + left) / constant_curvature_;
  }
  for (Index j = 0; j < d; ++j) {
    const double standardised = (point.gradient[j] + (centre(j) * left)) * standardiser[j];
    step[j] = (standardised * standardiser[j]) + (along_constant * constant_[j]);
    sum += square(standardised);
  }
  // Float64 coefficients cannot set the mean residual any closer than their own rounding.
  return std::max(0.0, std::sqrt(sum + square(point.mean_residual - left)) - (0x1p-50 * terms));
}

bool DescentProblem::is_at_minimum(Index target, const DescentPoint& point) {
  const double slack = 100 * options_.tol;
  double objective = point.loss;
  for (Index j = 0; j < d; ++j)
    objective += times_two_to(pull[j] * square(point.coef[j]), -penalty.excess[j]);
  const double spread = squares->deviation[d + target];
  double terms = std::abs(centre(d + target));
  const double allowed = square(slack * (spread > 0 ? spread : std::max(terms, 1.0)));
  if (objective <= allowed) return true;

  const LeastSquaresFit& fit = best();
  const double total = square(spread) + (fit.has_constant ? 0 : square(centre(d + target)));
  double least = (1 - fit.r2[target]) * total;
  for (Index j = 0; j < d; ++j) {
    const double coef =
        times_two_to(fit.coef[(target * d) + j], units(j) - units(d + target) + penalty.excess[j]);
    least += times_two_to(pull[j] * square(coef), -penalty.excess[j]);
    terms += std::abs(times_two_to(coef, -penalty.excess[j]) * centre(j));
  }
  const double rounding = (0x1p-48 * total) + square(0x1p-52 * terms);
  return !(objective - least > (slack * least) + allowed + rounding);
}

}  // namespace linregc
