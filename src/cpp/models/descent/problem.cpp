#include "models/descent/problem.hpp"

#include "data/rounding.hpp"
#include "linalg/eigenvalue.hpp"
#include "models/least_squares/least_squares.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

// Stands in for the curvature along a constant that has no penalty.
constexpr double kMinCurvature = 1e-60;
// A constant that is the small difference of large columns would cost the coefficients their
// digits. Its terms may add up to this, which costs three.
constexpr double kMaxConstantTerms = 1e3;
// Levels that leave less of the weight to their base are taken to have none. Dividing by such a
// share would only enlarge the gradient's rounding error.
constexpr double kMinBaseShare = 1e-9;

}  // namespace

DescentProblem::DescentProblem(const Dataset& data, const GradientDescentOptions& options, Job& job)
    : d(data.X.cols()),
      targets(data.y.cols()),
      fit_intercept(options.fit_intercept),
      loss(SquaredLoss::of(data, job)),
      penalty(options.alpha, scaling().exponent, scaling().weight_exponent, d),
      penalty_slope(d),
      inverse_root_curvature(d),
      data_(data),
      options_(options),
      job_(job),
      decay_(times_two_to(options.alpha / loss->weight, -scaling().weight_exponent)),
      constant_(d) {
  for (Index j = 0; j < d; ++j) {
    penalty_slope[j] = penalty.size[j] / loss->weight;
    const double deviation = loss->deviation[j];
    double curvature = square(deviation) + penalty_slope[j];
    // A column that varies only by its rounding is constant, unless least squares finds it is not.
    if (options.alpha == 0 && deviates_only_by_rounding(deviation, centre(j), data.X.epsilon(j))) {
      const std::vector<Index>& dependent = best().dependent_columns;
      if (std::binary_search(dependent.begin(), dependent.end(), j) && best().coef[j] == 0)
        curvature = 0;
    }
    if (curvature > 0) inverse_root_curvature[j] = 1 / std::sqrt(curvature);
  }
  if (!loss->levels.is_empty()) correlate_levels();
  if (!fit_intercept) find_constant();
}

// Raising all the levels together differs from raising the intercept only in the base level's rows.
// So little curvature would make the epochs grow as the root of the number of levels.
void DescentProblem::correlate_levels() {
  const LevelRange& range = loss->levels;
  std::vector<double> scale(range.count);  // 1 over the root of the curvature about 0
  std::vector<double> means(range.count);
  DD share{1};
  for (Index level = 0; level < range.count; ++level) {
    const Index j = range.first + level;
    if (inverse_root_curvature[j] == 0) continue;
    scale[level] = 1 / std::hypot(1 / inverse_root_curvature[j], centre(j));
    means[level] = centre(j) * scale[level];
    share -= exact_product(means[level], means[level]);
  }
  if (share.hi < kMinBaseShare) return;
  std::copy(scale.begin(), scale.end(), inverse_root_curvature.begin() + range.first);
  level_means_ = std::move(means);
  base_share_ = share.hi;
  stiffness_ += square(1 - base_share_) / base_share_;
}

void DescentProblem::decorrelate_levels(double* v) const {
  if (level_means_.empty()) return;
  double* const by_level = v + loss->levels.first;
  const double along = dot(level_means_.data(), by_level, length(level_means_));
  const double root = std::sqrt(base_share_);
  add_multiple(along / (root * (1 + root)), level_means_.data(), length(level_means_), by_level);
}

double DescentProblem::along_level_means(const std::vector<double>& gradient) const {
  double along = 0;
  for (Index level = 0; level < length(level_means_); ++level) {
    const Index j = loss->levels.first + level;
    along += level_means_[level] * inverse_root_curvature[j] * gradient[j];
  }
  return along;
}

// Sherman and Morrison's formula for the levels. Returns what it adds to the squared length.
double DescentProblem::add_step_of_all_levels(double along, std::vector<double>& step) const {
  const double multiplier = along / base_share_;
  for (Index level = 0; level < length(level_means_); ++level) {
    const Index j = loss->levels.first + level;
    step[j] += multiplier * level_means_[level] * inverse_root_curvature[j];
  }
  return along * multiplier;
}

void DescentProblem::find_constant() {
  const double one = 1;
  const LeastSquaresFit fit =
      fit_least_squares({data_.X, Design::constant(&one, data_.rows()), data_.weights},
                        ridge_options(0, false), job_);
  double terms = 0;
  for (Index j = 0; j < d; ++j) terms += std::abs(scaling().to_caller(fit.coef[j], j) * centre(j));
  const bool found = fit.has_constant && terms < kMaxConstantTerms;
  double spread = 0;
  double rounding = 0;  // its deviation that comes from columns which count as constant
  for (Index j = 0; j < d; ++j) {
    if (found) constant_[j] = scaling().to_caller(fit.coef[j], j);
    const double epsilon = data_.X.epsilon(j);
    if (constant_[j] != 0 && deviates_only_by_rounding(loss->deviation[j], centre(j), epsilon)) {
      if (options_.alpha == 0) inverse_root_curvature[j] = 0;
      rounding += 2 * std::abs(constant_[j]) * loss->deviation[j];  // with a margin
    }
    stiffness_ += square(centre(j) * inverse_root_curvature[j]);
    constant_curvature_ += penalty_slope[j] * square(constant_[j]);
    spread += square(constant_[j] * loss->deviation[j]);
  }
  // Its variance: from the products where they can show it, and otherwise from its own fit.
  std::vector<double> products(d);
  loss->curvature(constant_.data(), products.data());
  double variance = dot(constant_.data(), products.data(), d);
  if (variance <= kCoefAccuracy * spread) variance = fit.in_sample_error[0];
  constant_varies_ = found && variance > (10 * kResidualFloor * spread) + square(rounding);
  if (constant_varies_) constant_curvature_ += variance;
  constant_curvature_ = found ? std::max(constant_curvature_, kMinCurvature) : kInfinity;
  stiffness_ += 1 / constant_curvature_;
}

double DescentProblem::extra_curvature() const {
  return constant_curvature_ > kMinCurvature && constant_curvature_ < kInfinity ? 1 : 0;
}

const LeastSquaresFit& DescentProblem::best() {
  if (!best_) {
    const LeastSquaresOptions regression = ridge_options(options_.alpha, fit_intercept);
    best_ = loss->moments() != nullptr ? fit_moments(*loss->moments(), nullptr, regression, job_)
                                       : fit_least_squares(data_, regression, job_);
  }
  return *best_;
}

void DescentProblem::evaluate(const LinearModel& weights, Index t, DescentPoint& point,
                              LinearModel& gradient) const {
  const Scaling& units = scaling();
  const double* coef = &weights.coef[t * d];
  point.mean_residual = units.from_caller(weights.intercept[t], d + t) - centre(d + t);
  for (Index j = 0; j < d; ++j) {
    point.coef[j] = units.coef_from_caller(coef[j], j, d + t);
    point.mean_residual += point.coef[j] * centre(j);
  }
  point.loss =
      loss->evaluate(t, point.coef.data(), point.gradient.data()) + square(point.mean_residual);
  for (Index j = 0; j < d; ++j) {
    const int exponent = units.exponent[j] + units.exponent[d + t];
    if (decay_ > 0) point.gradient[j] += times_two_to(decay_ * coef[j], -exponent);
    gradient.coef[(t * d) + j] =
        times_two_to(point.gradient[j] + (centre(j) * point.mean_residual), exponent);
  }
  gradient.intercept[t] = fit_intercept ? units.to_caller(point.mean_residual, d + t) : 0;
}

void DescentProblem::require_stable(double rate) const {
  int top = *std::max_element(scaling().exponent.begin(), scaling().exponent.begin() + d);
  if (fit_intercept) top = std::max(top, 0);
  if (decay_ > 0) top = std::max(top, safe_exponent(decay_) / 2);
  const double one = fit_intercept ? times_two_to(1.0, -top) : 0;
  std::vector<double> scaled(d);
  const double curvature = largest_eigenvalue(d + 1, [&](const double* v, double* out) {
    double mean = v[d] * one;
    for (Index j = 0; j < d; ++j) {
      scaled[j] = times_two_to(v[j], scaling().exponent[j] - top);
      mean += scaled[j] * centre(j);
    }
    loss->curvature(scaled.data(), out);
    for (Index j = 0; j < d; ++j) {
      out[j] = times_two_to(out[j] + (centre(j) * mean), scaling().exponent[j] - top) +
               (times_two_to(decay_, -2 * top) * v[j]);
    }
    out[d] = mean * one;
  });
  const double limit = times_two_to(2 / curvature, -2 * top);
  if (rate <= limit) return;
  // Three digits, rounded down so that the rate in the message is itself stable.
  const double last_digit = std::pow(10.0, std::floor(std::log10(limit)) - 2);
  const double stable = last_digit > 0 ? std::floor(limit / last_digit) * last_digit : limit;
  throw DivergenceError("learning_rate " + format_number(rate) +
                        " diverges on this data; the largest stable rate is " +
                        format_number(stable, 3) + ". Use a smaller one, or the automatic rate");
}

double DescentProblem::centring_intercept(Index target, const std::vector<double>& coef) const {
  DD intercept = loss->centre[d + target];
  for (Index j = 0; j < d; ++j)
    intercept -= DD{times_two_to(coef[j], -penalty.excess[j])} * loss->centre[j];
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
  const double along_levels = along_level_means(point.gradient);
  if (!fit_intercept) {
    left -= along_levels * (1 - base_share_) / base_share_;
    for (Index j = 0; j < d; ++j) {
      left -= point.gradient[j] * square(inverse_root_curvature[j]) * centre(j);
      along_constant +=
          constant_[j] * (constant_varies_ ? point.gradient[j] : penalty_slope[j] * point.coef[j]);
      terms += std::abs(point.coef[j] * centre(j));
    }
    left = (left + point.mean_residual - (along_constant / constant_curvature_)) / stiffness_;
    sum = square(along_constant + left) / constant_curvature_;
    along_constant = (along_constant + left) / constant_curvature_;
  }
  for (Index j = 0; j < d; ++j) {
    const double standardised =
        (point.gradient[j] + (centre(j) * left)) * inverse_root_curvature[j];
    step[j] = (standardised * inverse_root_curvature[j]) + (along_constant * constant_[j]);
    sum += square(standardised);
  }
  sum += add_step_of_all_levels(along_levels + ((1 - base_share_) * left), step);
  // Float64 coefficients cannot set the mean residual any closer than their own rounding.
  return std::max(0.0,
                  std::sqrt(sum + square(point.mean_residual - left)) - (4 * kEpsilon * terms));
}

bool DescentProblem::is_at_minimum(Index target, const DescentPoint& point) {
  const double slack = 100 * options_.tol;
  double objective = point.loss;
  for (Index j = 0; j < d; ++j)
    objective += times_two_to(penalty_slope[j] * square(point.coef[j]), -penalty.excess[j]);
  const double spread = loss->deviation[d + target];
  double terms = std::abs(centre(d + target));
  const double allowed = square(slack * (spread > 0 ? spread : std::max(terms, 1.0)));
  if (objective <= allowed) return true;

  const LeastSquaresFit& fit = best();
  const double total = square(spread) + (fit.has_constant ? 0 : square(centre(d + target)));
  double least = (1 - fit.r2[target]) * total;
  for (Index j = 0; j < d; ++j) {
    const double coef =
        scaling().coef_from_caller(fit.coef[(target * d) + j], j, d + target, penalty.excess[j]);
    least += times_two_to(penalty_slope[j] * square(coef), -penalty.excess[j]);
    terms += std::abs(times_two_to(coef, -penalty.excess[j]) * centre(j));
  }
  const double rounding = (16 * kEpsilon * total) + square(kEpsilon * terms);
  return !(objective - least > (slack * least) + allowed + rounding);
}

}  // namespace linregc
