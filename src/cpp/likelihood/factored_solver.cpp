#include "likelihood/factored_solver.hpp"

namespace linregc {
namespace {

constexpr Index kCorrections = 30;
// A step that is more than this share of the one before calls for a new factor.
constexpr double kSlow = 0.3;
constexpr double kFirstFloor = 0.1;
constexpr double kFloorDecay = 30;  // from one factor to the next, until it is 1/100 of the first
// Fits that have an optimum seldom take more steps.
constexpr Index kStepsBeforeSeparation = 12;
// The loss that is reported comes from before the last step, and is off by its square.
constexpr double kMaxLastStep = 1e-7;
// A factor that is made this near the optimum will do for the bound.
constexpr double kNear = 1e-2;

}  // namespace

FactoredSolver::FactoredSolver(Objective& objective, double factor_cost, double tolerance, Job& job)
    : objective_(objective),
      factor_cost_(factor_cost),
      tolerance_(tolerance),
      job_(job),
      corrections_(kCorrections) {}

Wanted FactoredSolver::full_curvature() const {
  Wanted wanted;
  wanted.curvature =
      precision_ == Precision::float64 ? Curvature::full : Curvature::full_in_double_double;
  wanted.floor = floor_;
  return wanted;
}

Point FactoredSolver::start_at(Parameters coef) {
  Point point = objective_.at(std::move(coef), full_curvature());
  for (const double squares : point.sums.diagonal()) {
    if (!(squares < kMaxSquare)) point.objective = kNaN;
  }
  if (std::isfinite(point.objective)) renew(point);
  return point;
}

void FactoredSolver::factor_hessian(Point& point) {
  if (point.sums.products.empty()) point = objective_.at(std::move(point.coef), full_curvature());
  hessian_ = objective_.hessian(point, job_);
  const double tolerance =
      precision_ == Precision::float64 ? kFloat64RankOnlyTolerance : kStrictRankTolerance;
  factor_ = hessian_.factor(tolerance, precision_, job_, Cholesky::Inverse::unwanted);
  has_lost_rank_ = factor_->rank() < length(hessian_.places);
}

void FactoredSolver::renew(Point& point) {
  factor_hessian(point);
  if (has_lost_rank_ && precision_ == Precision::float64) {
    precision_ = Precision::double_double;
    objective_.make_exact();
    point.sums.products.clear();
    factor_hessian(point);
  }
  const Factorisation& factor = *factor_;  // NOLINT(bugprone-unchecked-optional-access): just made
  const bool is_float64 = precision_ == Precision::float64;
  places_.clear();
  for (const Index k : factor.basis) places_.push_back(hessian_.places[k]);
  set_mean_squares(point);
  point.sums.products.clear();
  const double pivot = factor.smallest_pivot(hessian_.test(0).norm);
  solve_error_ = (is_float64 ? kFloat64Error : kDoubleDoubleError) / square(pivot);
  if (pivot < kRoughPivot && objective_.make_exact()) point = objective_.at(std::move(point.coef));

  is_damped_ = floor_ > 0;
  floor_ = floor_ > kFirstFloor / 100 ? floor_ / kFloorDecay : 0;
  corrections_.clear();
  moves_ = 0;
  typical_drift_ = 0;
  largest_drift_ = 0;
}

void FactoredSolver::set_mean_squares(const Point& point) {
  std::vector<double> squares = point.sums.diagonal();
  total_curvature_ = std::max(squares[0], kMinSquare);
  // If no row has any curvature left, the last means must do.
  if (!(squares[0] > 0) && !mean_squares_.empty()) return;
  for (double& each : squares) each /= total_curvature_;
  mean_squares_ = std::move(squares);
}

void FactoredSolver::solve(Parameters& values, const Parameters& low) const {
  std::vector<DD> in_order;
  in_order.reserve(places_.size());
  for (const Index k : places_) in_order.push_back({values[k], low.empty() ? 0 : low[k]});
  if (factor_) factor_->solve(in_order.data());
  std::fill(values.begin(), values.end(), 0.0);
  for (Index k = 0; k < length(places_); ++k) values[places_[k]] = in_order[k].hi;
}

Parameters FactoredSolver::newton_step(const Point& point) const {
  Parameters step = point.sums.descent;
  solve(step, point.sums.descent_low);
  return step;
}

double FactoredSolver::scale_of(const Point& point) const {
  return size_of_coefficients(point.coef, mean_squares_);
}

// At least one step must have been taken from the factor. One huge value can give a row so much
// curvature that every step is tiny, and only the change in that row's margin then shows it.
bool FactoredSolver::has_converged(Point& point) {
  if (moves_ == 0 || is_damped_ || !(largest_drift_ <= kMaxDrift)) return false;
  if (has_lost_rank_ && !objective_.is_penalised()) return false;
  const Parameters step = newton_step(point);
  const double size = scaled_norm(step, mean_squares_) / scale_of(point);
  // Curvatures that are held above their true values make each step too short by up to about this.
  constexpr double kShortfall = 10;
  const std::optional<Distribution>& distribution = objective_.request().distribution;
  const double shortfall = distribution && !distribution->is_convex() ? kShortfall : 0;
  const double error = (std::expm1(4 * largest_drift_) + solve_error_ + shortfall) * size;
  const bool is_bounded = error <= tolerance_ && size <= std::max(kMaxLastStep, tolerance_);
  // Steps that stay tiny in double-double are the rounding of the probabilities.
  constexpr Index kMaxStalls = 4;
  if (!is_bounded && stalls_ < kMaxStalls) return false;
  if (!is_bounded && objective_.make_exact()) {
    point = objective_.at(std::move(point.coef));
    stalls_ = 0;
    return false;
  }
  add_multiple(1.0, step.data(), length(step), point.coef.data());
  return true;
}

Parameters FactoredSolver::step_from(Point& point) {
  Parameters step = corrections_.step_for(
      point.sums.descent, [&](Parameters& values) { solve(values, point.sums.descent_low); });
  const bool is_too_long = !(scaled_norm(step, mean_squares_) < longest_step(scale_of(point)));
  if (!is_damped_ && moves_ == 0 && (has_lost_rank_ || is_too_long)) {
    const Index rank = length(places_);
    floor_ = kFirstFloor;
    renew(point);
    if (!is_too_long && length(places_) <= rank) {  // then such rows were not the cause
      floor_ = 0;
      renew(point);
    }
    step = newton_step(point);
  }
  last_size_ = std::exchange(size_, scaled_norm(step, mean_squares_) / scale_of(point));
  const bool has_stalled = size_ <= kMaxFactorError && size_ > last_size_ / 2;
  stalls_ = has_stalled && largest_drift_ <= kMaxDrift ? stalls_ + 1 : 0;
  decrement_ = dot(step, point.sums.descent);
  ++steps_;
  return step;
}

Wanted FactoredSolver::wanted_after(const Parameters& step) {
  // An old factor shrinks the error by about as much as the predictors have moved. The more a new
  // one costs, the further they may move, and the more corrections come first.
  typical_drift_ += std::sqrt(std::max(0.0, decrement_) / total_curvature_);
  const bool is_stale = typical_drift_ > std::clamp(0.01 * factor_cost_, 0.02, 0.2);
  const bool is_slow = size_ > kSlow * last_size_ && size_ > kMaxLastStep;
  const bool is_affordable = real(moves_ + 1) >= factor_cost_ / 8;
  const bool is_needed_for_bound = largest_drift_ > kMaxDrift && size_ < kNear;
  const bool may_diverge = !objective_.is_penalised() && steps_ > kStepsBeforeSeparation;
  // While margins grow by 1 a step, their curvatures fall by e.
  const bool is_diverging = may_diverge && movement_.change > kMaxDrift && is_slow;
  const bool renews =
      is_damped_ || is_needed_for_bound || is_diverging || ((is_stale || is_slow) && is_affordable);
  Wanted wanted = renews ? full_curvature() : Wanted();
  wanted.step = step;
  wanted.has_doubt = may_diverge;
  return wanted;
}

void FactoredSolver::accept(const Point& from, Point& to, double length) {
  movement_ = to.sums.movement;
  if (length < 1) floor_ = kFirstFloor;
  if (length < 1 || !to.sums.products.empty()) {
    renew(to);
    return;
  }
  ++moves_;
  largest_drift_ += movement_.change;
  // Corrections in float64 would spoil a factor in double-double.
  if (precision_ == Precision::float64) corrections_.add(from, to);
}

// If a step raises some margins and lowers none, the loss falls along it for ever. One huge value
// can make a step look so, but the other rows then still determine every coefficient.
bool FactoredSolver::has_separated(const Point& point) {
  if (objective_.is_penalised() || steps_ <= kStepsBeforeSeparation + 1) return false;
  const bool lowers_none = movement_.fall < kSeparation * movement_.rise;
  // Such a direction can also lose the last of its curvature, and then no step takes it.
  const bool is_frozen = has_lost_rank_ && !is_damped_ && size_ <= kMaxLastStep;
  const bool are_others_settled =
      movement_.rise > 0 ? movement_.doubt < kCertain / 100 : size_ == 0;
  return (lowers_none || is_frozen) && are_others_settled &&
         objective_.free_directions(point.coef, job_) > 0;
}

}  // namespace linregc
