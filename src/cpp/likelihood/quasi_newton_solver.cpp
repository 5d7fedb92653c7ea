#include "likelihood/quasi_newton_solver.hpp"

#include "runtime/switches.hpp"

namespace linregc {
namespace {

constexpr Index kFirstPatience = 16;
// A diagonal is stale once a typical predictor has moved this far, or an entry by this factor.
constexpr double kMaxTypicalDrift = 0.5;
constexpr double kMaxDiagonalChange = 4;
// With a block, a fit takes about this many steps. The decrement falls by about 1e-24 in all.
constexpr double kStepsWithBlock = 25;
constexpr double kLogOfWholeFall = 55;
// Steps in a row that do not halve the bound, after which float64 has no more to give. A slow
// fit gets one for every few of its steps.
constexpr Index kMaxStalls = 8;
constexpr Index kStallsInSteps = 8;

// Each move that is kept costs about four reads of the coefficients in every step.
Index memory_for(const Workload& workload, Index parameters) {
  return std::clamp<Index>(static_cast<Index>(workload.pass() / (12 * real(parameters))), 6, 24);
}

}  // namespace

QuasiNewtonSolver::QuasiNewtonSolver(Objective& objective, const Workload& workload,
                                     const Dependencies& dependencies, bool has_fallback, Job& job)
    : objective_(objective),
      workload_(workload),
      has_fallback_(has_fallback),
      preconditioner_(objective, dependencies, job),
      memory_(memory_for(workload, objective.request().size())),
      patience_(kFirstPatience) {}

Wanted QuasiNewtonSolver::curvature(bool with_block) const {
  Wanted wanted;
  wanted.curvature = Curvature::diagonal;
  if (!with_block) return wanted;
  wanted.leading = preconditioner_.stiffest_columns(workload_.leading_columns());
  // The sample is of all the rows if it can be.
  const double rows = workload_.sampled_rows();
  const double threshold = preconditioner_.total_curvature() / rows;
  wanted.sampled_curvature = rows < workload_.rows ? threshold : threshold / 100;
  return wanted;
}

Point QuasiNewtonSolver::start_at(Parameters coef) {
  Point point = objective_.at(std::move(coef), curvature(false));
  for (const double squares : point.sums.curvature_squares) {
    if (!(squares < kMaxSquare)) point.objective = kNaN;
  }
  if (std::isfinite(point.objective)) renew(point);
  return point;
}

void QuasiNewtonSolver::renew(Point& point) {
  const bool has_products = !point.sums.products.empty();
  if (has_products) preconditioner_.clear_block();
  preconditioner_.set_diagonal(point.sums);
  if (has_products) {
    preconditioner_.set_block(leading_, point.sums.products[0]);
    point.sums.products.clear();
  }
  moves_ = 0;
  typical_drift_ = 0;
}

QuasiNewtonSolver::Distance QuasiNewtonSolver::distance_from(const Point& point,
                                                             double scale) const {
  const Index width = objective_.width();
  const Parameters& descent = point.sums.descent;
  const Parameters& squares = preconditioner_.squares();
  const Parameters& means = preconditioner_.means();
  // A gradient's terms are its column times the residuals, and times the rounding of the
  // predictors.
  const double terms = std::abs(point.sums.loss.hi) + point.sums.loss_size +
                       (preconditioner_.total_curvature() * square(scale));
  Distance distance;
  double over_penalty = 0;
  double penalised = 0;
  double over_diagonal = 0;
  for (Index first = 0; first < length(descent); first += width) {
    for (Index j = objective_.has_intercept() ? 0 : 1; j < width; ++j) {
      const Index k = first + j;
      const double penalty = objective_.penalty(j);
      const double diagonal = squares[k] + penalty + std::numeric_limits<double>::min();
      const double centred = descent[k] - (means[k] * descent[first]);
      if (j > 0 && centred != 0) over_penalty += square(centred) / penalty;
      penalised += penalty * square(point.coef[k]);
      over_diagonal += square(descent[k]) / diagonal;
      if (square(descent[k]) > square(kGradientRounding) * diagonal * terms)
        distance.is_rounding = false;
    }
  }
  distance.bound = over_penalty == 0 ? 0 : std::sqrt(over_penalty / penalised);
  distance.estimate =
      std::sqrt(over_diagonal / preconditioner_.total_curvature()) / least_curvature_ / scale;
  return distance;
}

void QuasiNewtonSolver::solve_step(const Point& point) {
  step_ = memory_.step_for(point.sums.descent, [&](Parameters& values) {
    preconditioner_.solve(values);
    for (double& value : values) value *= multiplier_;
  });
}

bool QuasiNewtonSolver::is_too_rough() const {
  const double least = objective_.request().is_exact ? kUnresolvedBlockPivot : kRoughBlockPivot;
  return preconditioner_.smallest_pivot() < least;
}

bool QuasiNewtonSolver::gives_up() const {
  if (!is_too_rough()) return has_stalled_;
  // If nothing better can follow, the other directions should still be fitted.
  constexpr Index kStepsForOtherDirections = 300;
  const bool is_last_try = objective_.request().is_exact && !has_fallback_;
  return !is_last_try || length(decrements_) >= kStepsForOtherDirections;
}

std::vector<Index> QuasiNewtonSolver::suspects() const {
  constexpr double kStiff = 1e4;
  constexpr Index kOthers = 32;  // for a small part of a large total
  const Index count = preconditioner_.count_stiffer_than(kStiff) + kOthers;
  return preconditioner_.stiffest_columns(std::min(count, workload_.leading_columns()));
}

// Takes a fresh diagonal, which the next step will test. A direction of little curvature can hide
// among stiff columns, and only their block shows it.
void QuasiNewtonSolver::start_check(Point& point) {
  is_checking_ = true;
  point = objective_.at(std::move(point.coef), curvature(false));
  const bool has_changed = preconditioner_.set_diagonal(point.sums) > kMaxDiagonalChange;
  if (has_changed) {
    memory_.clear();
    multiplier_ = 1;
  }
  if (!(has_block_ ? has_changed : preconditioner_.is_stiff())) return;
  has_block_ = true;
  const Wanted wanted = curvature(true);
  leading_ = wanted.leading;
  point = objective_.at(std::move(point.coef), wanted);
  renew(point);
}

bool QuasiNewtonSolver::has_converged(Point& point) {
  solve_step(point);
  const double scale = size_of_coefficients(point.coef, preconditioner_.mean_squares());
  const double size = scaled_norm(step_, preconditioner_.mean_squares());
  if (size < rough_size_ * scale) return true;
  if (size > longest_step(scale)) {
    for (double& value : step_) value *= longest_step(scale) / size;
  }
  // The bound costs a read of everything, and is of no use while the steps are long.
  if (!(size <= kMaxFactorError * scale) || is_too_rough()) return false;
  const Distance distance = distance_from(point, scale);
  const bool is_short = size <= kLikelihoodAccuracy * scale;
  const bool is_near = is_short && distance.estimate <= kLikelihoodPromise;
  if (is_near && distance.bound <= kLikelihoodPromise) return true;

  const bool has_improved = distance.bound < best_bound_ / 2;
  if (has_improved) best_bound_ = distance.bound;
  stalls_ = has_improved ? 0 : stalls_ + 1;
  if (!distance.is_rounding) return false;
  // Along a direction of little curvature, float64's rounding of the gradient is a long way.
  const bool is_exact = objective_.request().is_exact;
  const bool is_stalled = stalls_ >= std::max(kMaxStalls, length(decrements_) / kStallsInSteps);
  if (is_short && (distance.estimate <= kLikelihoodAccuracy || (is_exact && is_stalled))) {
    if (is_checked_) return true;
    start_check(point);
  } else if (is_stalled && has_fallback_) {
    has_stalled_ = true;
    return false;
  } else if (is_stalled && objective_.make_exact()) {
    point = objective_.at(std::move(point.coef));
    stalls_ = 0;
  } else {
    return false;
  }
  solve_step(point);
  return false;
}

Parameters QuasiNewtonSolver::step_from(Point& point) {
  decrements_.push_back(std::max(dot(step_, point.sums.descent), kMinSquare));
  return std::move(step_);
}

// The last steps tell how many more there would be without it.
bool QuasiNewtonSolver::is_block_worth_its_cost() const {
  constexpr Index kWindow = 4;
  const Index steps = length(decrements_);
  if (workload_.leading_columns() < 2 || steps < 2) return false;
  const double cost = workload_.block() / workload_.pass();
  if (!switches::passes_for_block.is_exceeded_by(cost)) return true;
  if (steps <= kWindow) return false;
  const double rate = std::log(decrements_[steps - 1 - kWindow] / decrements_.back()) / kWindow;
  const double remaining = kLogOfWholeFall - std::log(decrements_[0] / decrements_.back());
  // A guess from a few steps must not cost many times what has been spent.
  return rate * (cost + kStepsWithBlock) < remaining && real(steps) > cost / 8;
}

Wanted QuasiNewtonSolver::wanted_after(const Parameters& step) {
  Wanted wanted;
  if (is_checking_) {
    wanted.step = step;
    return wanted;
  }
  const double cost = 3 + (has_block_ ? workload_.block() / workload_.pass() : 0);
  const bool is_stale = typical_drift_ > kMaxTypicalDrift && real(moves_) >= cost;
  bool is_slow = false;
  if (moves_ >= patience_ && real(moves_) >= 2 * cost) {
    constexpr double kLeastFall = 1e4;  // of the decrement, in so many moves
    is_slow = decrements_[length(decrements_) - patience_] < kLeastFall * decrements_.back();
    if (is_slow) patience_ += patience_ / 2;
  }
  const bool adds_block = !has_block_ && is_block_worth_its_cost();
  if (is_stale || is_slow || adds_block) wanted = curvature(has_block_ || adds_block);
  has_block_ = has_block_ || adds_block;
  leading_ = wanted.leading;
  return wanted;
}

void QuasiNewtonSolver::accept(const Point& from, Point& to, double length) {
  // One huge value can give a row so much curvature that its column seems to be at its rounding.
  // The step from a fresh diagonal then changes that row's margin by 1.
  is_checked_ = is_checking_ && length == 1 && to.sums.movement.change <= kMaxDrift;
  is_checking_ = false;
  ++moves_;
  const bool is_kept = memory_.add(from, to);
  if (is_kept) note_move();
  if (!to.sums.curvature_squares.empty()) renew(to);
  if (!is_kept) return;
  const Bfgs::Move& move = memory_.last();
  Parameters solved = move.change;
  preconditioner_.solve(solved);
  const double multiplier = move.curvature / dot(solved, move.change);
  if (multiplier > 0 && multiplier < kInfinity) multiplier_ = multiplier;
}

void QuasiNewtonSolver::note_move() {
  const Bfgs::Move& move = memory_.last();
  const double total = preconditioner_.total_curvature();
  typical_drift_ += std::sqrt(move.curvature / total);
  const double size = scaled_norm(move.step, preconditioner_.mean_squares());
  const double on_diagonal = square(size) * total / real(objective_.predictors());
  // The gradient's change over a tiny move is mostly rounding.
  if (size > kMaxFactorError)
    least_curvature_ = std::min(least_curvature_, move.curvature / on_diagonal);
}

}  // namespace linregc
