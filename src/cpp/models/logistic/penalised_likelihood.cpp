#include "models/logistic/penalised_likelihood.hpp"

namespace linregc {
namespace {

constexpr Index kMaxClimbingSteps = 500;
// Within so many standard errors of the top, a few steps that come no nearer have met rounding.
constexpr double kNearTheTop = 1e-6;
constexpr Index kMaxIdleSteps = 4;

// A step, and how much the gradient fell over it.
struct Secant {
  std::vector<double> step;
  std::vector<double> fall;
};

std::vector<double> minus(std::vector<double> a, const std::vector<double>& b) {
  add_multiple(-1.0, b.data(), length(a), a.data());
  return a;
}

// The information lacks the penalty's curvature, which would cost a factor of the columns more.
// The secants make up for it, by the two loops of BFGS.
std::vector<double> climbing_step(const FirthPoint& point, const std::vector<double>& held,
                                  const std::vector<Secant>& secants) {
  const Index size = length(point.coef);
  std::vector<double> step = point.gradient;
  std::vector<double> held_image;
  if (!held.empty()) {
    held_image = point.solve(held);
    const double multiplier = dot(held_image, step) / dot(held_image, held);
    add_multiple(-multiplier, held.data(), size, step.data());
  }
  std::vector<double> parts(secants.size());
  for (Index k = length(secants) - 1; k >= 0; --k) {
    parts[k] = dot(secants[k].step, step) / dot(secants[k].step, secants[k].fall);
    add_multiple(-parts[k], secants[k].fall.data(), size, step.data());
  }
  step = point.solve(step);
  if (!held.empty())
    add_multiple(-dot(held, step) / dot(held, held_image), held_image.data(), size, step.data());
  for (Index k = 0; k < length(secants); ++k) {
    const double back = dot(secants[k].fall, step) / dot(secants[k].step, secants[k].fall);
    add_multiple(parts[k] - back, secants[k].step.data(), size, step.data());
  }
  return step;
}

double length_in_standard_errors(const FirthPoint& point, const std::vector<double>& step) {
  std::vector<double> image(step.size());
  for (Index k = 0; k < length(step); ++k)
    add_multiple(step[k], point.factor[k], k + 1, image.data());
  return std::sqrt(dot(image, image));
}

}  // namespace

std::vector<double> FirthPoint::solve(std::vector<double> v) const {
  for (Index k = 0; k < length(v); ++k) v[k] = (v[k] - dot(factor[k], v.data(), k)) / factor[k][k];
  for (Index k = length(v) - 1; k >= 0; --k) {
    v[k] /= factor[k][k];
    add_multiple(-v[k], factor[k], k, v.data());
  }
  return v;
}

double FirthPoint::rounding() const {
  constexpr double kOfTheSum = 1e-15;
  constexpr double kOfTheDeterminant = 1e-10;  // far out in a profile, where it is least accurate
  return (kOfTheSum * std::abs(value)) + kOfTheDeterminant;
}

PenalisedLikelihood::PenalisedLikelihood(const FirthRows& rows, Job& job)
    : rows_(rows), job_(job), weighted_(rows.columns.rows(), rows.columns.cols()) {
  for (std::vector<double>* column :
       {&predictors_, &roots_, &residuals_, &half_less_probability_, &leverages_})
    column->resize(rows.y.size());
}

// By Gram and Schmidt, since products of the columns would lose the rows that are all but certain.
// It sets the leverages too, and returns half the logarithm of the determinant.
double PenalisedLikelihood::factor_information(Matrix<double>& factor) {
  const Index n = length(rows_.y);
  std::fill(leverages_.begin(), leverages_.end(), 0.0);
  double penalty = 0;
  for (Index k = 0; k < factor.rows(); ++k) {
    job_.checkpoint();
    double* column = weighted_[k];
    for (Index i = 0; i < n; ++i) column[i] = rows_.columns[k][i] * roots_[i];
    for (Index j = 0; j < k; ++j) {
      factor[k][j] = dot(weighted_[j], column, n);
      add_multiple(-factor[k][j], weighted_[j], n, column);
    }
    factor[k][k] = std::sqrt(dot(column, column, n));
    penalty += std::log(factor[k][k]);
    const double reciprocal = 1 / factor[k][k];
    for (Index i = 0; i < n; ++i) {
      column[i] *= reciprocal;
      leverages_[i] += square(column[i]);
    }
  }
  return penalty;
}

FirthPoint PenalisedLikelihood::at(std::vector<double> coef) {
  const Index n = length(rows_.y);
  const Index size = length(coef);
  std::fill(predictors_.begin(), predictors_.end(), 0.0);
  for (Index k = 0; k < size; ++k) add_multiple(coef[k], rows_.columns[k], n, predictors_.data());
  DD loss{};
  for (Index i = 0; i < n; ++i) {
    const double sign = rows_.y[i] > 0 ? 1 : -1;
    const double margin = sign * predictors_[i];
    const double odds = std::exp(-std::abs(margin));  // of the less likely class
    const double larger = 1 / (1 + odds);
    const double of_other_class = margin > 0 ? odds * larger : larger;
    loss += DD{rows_.weights[i] * (std::log1p(odds) + std::max(0.0, -margin))};
    roots_[i] = std::sqrt(rows_.weights[i] * odds) * larger;
    residuals_[i] = sign * rows_.weights[i] * of_other_class;
    half_less_probability_[i] = sign * (of_other_class - 0.5);
  }
  FirthPoint point;
  point.coef = std::move(coef);
  point.factor = Matrix<double>(size, size);
  const double value = factor_information(point.factor) - loss.hi;
  if (std::isfinite(value)) point.value = value;
  for (Index i = 0; i < n; ++i) residuals_[i] += leverages_[i] * half_less_probability_[i];
  for (Index k = 0; k < size; ++k)
    point.gradient.push_back(dot(rows_.columns[k], residuals_.data(), n));
  return point;
}

// Halves the step until the value rises by a fair share of what its slope promises.
FirthPoint PenalisedLikelihood::search_along(const FirthPoint& from,
                                             const std::vector<double>& step) {
  constexpr int kMaxHalvings = 100;
  constexpr double kFairShare = 0.1;
  const double slope = dot(from.gradient, step);
  for (int halving = 0; halving < kMaxHalvings; ++halving) {
    const double share = times_two_to(1.0, -halving);
    std::vector<double> coef = from.coef;
    add_multiple(share, step.data(), length(coef), coef.data());
    FirthPoint next = at(std::move(coef));
    if (next.value >= from.value + (kFairShare * share * slope) - from.rounding()) return next;
  }
  return from;
}

FirthPoint PenalisedLikelihood::maximise(FirthPoint point, const std::vector<double>& held,
                                         double tolerance) {
  constexpr Index kMaxSecants = 30;
  if (!std::isfinite(point.value)) return point;
  std::vector<Secant> secants;
  double shortest = kInfinity;
  Index idle_steps = 0;
  for (Index steps = 1; steps <= kMaxClimbingSteps; ++steps) {
    const std::vector<double> step = climbing_step(point, held, secants);
    const double distance = length_in_standard_errors(point, step);
    idle_steps = distance < shortest ? 0 : idle_steps + 1;
    shortest = std::min(shortest, distance);
    point.is_maximum =
        distance <= tolerance || (distance <= kNearTheTop && idle_steps >= kMaxIdleSteps);
    if (point.is_maximum) break;
    FirthPoint next = search_along(point, step);
    Secant secant{minus(next.coef, point.coef), minus(point.gradient, next.gradient)};
    // The objective need not be concave.
    if (dot(secant.step, secant.fall) > 0) {
      secants.push_back(std::move(secant));
    } else {
      secants.clear();
    }
    if (length(secants) > kMaxSecants) secants.erase(secants.begin());
    point = std::move(next);
    point.steps = steps;
  }
  return point;
}

}  // namespace linregc
