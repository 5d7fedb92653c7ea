#include "likelihood/quasi_newton_solver.hpp"

namespace linregc {
namespace {

constexpr Index kFirstPatience = 16;
// A diagonal is stale once a typical predictor has moved this far, or an entry by this factor.
constexpr double kMaxTypicalDrift = 0.5;
constexpr double kMaxDiagonalChange = 4;
// With a block, a fit takes about this many steps. The decrement falls by about 1e-24 in all.
constexpr double kStepsWithBlock = 25;
constexpr double kLogOfWholeFall = 55;
// Steps in a row that do not halve the bound, after which float64 has no more to give.
constexpr Index kMaxStalls = 8;

// Each move that is kept costs about four reads of the coefficients in every step.
Index memory_for(const Workload& workload, Index parameters) {
  return std::clamp<Index>(static_cast<Index>(workload.pass() / (12 * real(parameters))), 6, 24);
}

}  // namespace

QuasiNewtonSolver::QuasiNewtonSolver(Objective& objective, const Workload& workload,
                                     bool may_give_up, Job& job)
    : objective_(objective),
      workload_(workload),
      may_give_up_(may_give_up),
      preconditioner_(objective, job),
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
  const double terms = point.sums.loss.hi + (preconditioner_.total_curvature() * square(scale));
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

bool QuasiNewtonSolver::has_converged(Point& point) {
  const auto solve = [&](Parameters& values) {
    preconditioner_.solve(values);
    for (double& value : values) value *= multiplier_;
  };
  step_ = memory_.step_for(point.sums.descent, solve);
  const double scale = size_of_coefficients(point.coef, preconditioner_.mean_squares());
  const double size = scaled_norm(step_, preconditioner_.mean_squares());
  if (size > longest_step(scale)) {
    for (double& value : step_) value *= longest_step(scale) / size;
  }
  // The bound costs a read of everything, and is of no use while the steps are long.
  if (!(size <= kMaxFactorError * scale)) return false;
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
  if (is_near || (is_short && is_exact && stalls_ >= 2)) {
    if (is_checked_) return true;
    if (is_checking_) return false;
    point = objective_.at(std::move(point.coef), curvature(false));
    if (preconditioner_.set_diagonal(point.sums) > kMaxDiagonalChange) {
      memory_.clear();
      multiplier_ = 1;
      if (has_block_) {
        const Wanted wanted = curvature(true);
        leading_ = wanted.leading;
        point = objective_.at(std::move(point.coef), wanted);
        renew(point);
      }
    }
    is_checking_ = true;
  } else if (stalls_ >= kMaxStalls && may_give_up_) {
    gives_up_ = true;
    return false;
  } else if (stalls_ >= kMaxStalls && objective_.make_exact()) {
    point = objective_.at(std::move(point.coef));
    stalls_ = 0;
  } else {
    return false;
  }
  step_ = memory_.step_for(point.sums.descent, solve);
  return false;
}

Parameters QuasiNewtonSolver::step_from(Point& point) {
  decrements_.push_back(std::max(dot(step_, point.sums.descent), kMinSquare));
  return std::move(step_);
}

// The last steps tell how many more there would be without it.
bool QuasiNewtonSolver::is_block_worth_its_cost() const {
  constexpr Index kWindow = 4;
  constexpr double kCheapBlock = 6;  // passes
  const Index steps = length(decrements_);
  if (workload_.leading_columns() < 2 || steps < 2) return false;
  const double cost = workload_.block() / workload_.pass();
  if (cost <= kCheapBlock) return true;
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
