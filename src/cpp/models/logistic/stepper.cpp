#include "models/logistic/stepper.hpp"

#include <utility>

#include "linalg/conjugate_gradients.hpp"

namespace linregc {
namespace {

// Steps that shrink by less than this call for a new factor, and so many factors for double-double.
constexpr double kSlow = 0.3;
constexpr Index kFactorsInFloat64 = 20;

// A factor from further away than this change in a typical score may misjudge the size of a step.
constexpr double kMaxMoved = 0.2;

constexpr double kDamping = 0.1;

// Relative to its column's norm.
double smallest_pivot(const Cholesky& factor, const SymmetricMatrix& matrix) {
  double smallest = factor.dependent.empty() ? 1 : 0;
  for (Index k = 0; k < factor.rank(); ++k) {
    const Index j = factor.basis[k];
    smallest = std::min(smallest, factor.lower(j, k).hi / std::sqrt(matrix.diagonal(j).hi));
  }
  return smallest;
}

}  // namespace

Stepper::Stepper(Objective& objective, double weight, std::vector<double> mean_squares, Job& job)
    : objective_(objective),
      weight_(weight),
      is_iterative_(!mean_squares.empty()),
      mean_squares_(std::move(mean_squares)),
      job_(job) {}

Point Stepper::start_at(Parameters coef) {
  return is_iterative_ ? objective_.at(std::move(coef)) : with_new_factor(coef, nullptr);
}

Point Stepper::with_new_factor(const Parameters& coef, const Parameters* step) {
  if (++factors_ > kFactorsInFloat64) {
    precision_ = Precision::double_double;
    objective_.make_exact();
  }
  const double damping = std::exchange(damping_, damping_ > kDamping / 100 ? damping_ / 30 : 0);
  while (true) {
    Objective::Hessian hessian{precision_, damping, 0, {}};
    const SymmetricMatrix& matrix = hessian.matrix;
    Point point = objective_.at(coef, &hessian, step);
    // A row of weight 0 may hold a NaN, which only the exact reader leaves out.
    if (!std::isfinite(point.objective) && objective_.make_exact()) continue;
    if (!std::isfinite(point.objective)) return point;
    const bool is_exact = precision_ == Precision::double_double;
    const Cholesky& factor = factor_.emplace(
        matrix, RankTest::of(matrix, is_exact ? kStrictRankTolerance : kFloat64RankOnlyTolerance),
        precision_, job_, std::vector<double>(), Cholesky::Inverse::unwanted);
    // Rows near the boundary have most of the loss and of the curvature, in about this proportion.
    curvature_ = std::max(point.loss / 4, kEpsilon * weight_);
    for (Index u = length(mean_squares_); u < length(objective_.used()); ++u)
      mean_squares_.push_back(std::abs((matrix.diagonal(u) - objective_.penalty(1, 1, u)).hi) /
                              curvature_);
    moves_.clear();
    moved_ = 0;
    is_damped_ = damping > 0;
    const bool was_too_rough =
        smallest_pivot(factor, matrix) < kRoughPivot && objective_.make_exact();
    if (is_exact || factor.dependent.empty())
      return was_too_rough ? objective_.at(coef, nullptr, step) : point;
    precision_ = Precision::double_double;
  }
}

bool Stepper::has_free_direction(const Point& point) {
  Objective::Hessian hessian{Precision::double_double, 0, kCertain, {}};
  objective_.at(point.coef, &hessian);
  const RankTest test = RankTest::of(hessian.matrix, kStrictRankTolerance);
  return !Cholesky(hessian.matrix, test, Precision::double_double, job_).dependent.empty();
}

double Stepper::scaled_norm(const Parameters& values) const {
  double squares = 0;
  for (Index k = 0; k < length(values); ++k)
    squares += square(values[k].hi) * mean_squares_[k % length(mean_squares_)];
  return std::sqrt(squares);
}

Parameters Stepper::solved(Parameters right_side) const {
  const Index size = length(right_side);
  std::vector<DD> shares(moves_.size());
  for (Index m = length(moves_) - 1; m >= 0; --m) {
    const auto& [move, change] = moves_[m];
    shares[m] = dot(move, right_side) / dot(move, change);
    add_multiple(-shares[m], change.data(), size, right_side.data());
  }
  Parameters step(size);
  if (factor_) {
    Parameters in_order;
    for (const Index k : factor_->basis) in_order.push_back(right_side[k]);
    factor_->solve(in_order.data());
    for (Index k = 0; k < factor_->rank(); ++k) step[factor_->basis[k]] = in_order[k];
  }
  for (Index m = 0; m < length(moves_); ++m) {
    const auto& [move, change] = moves_[m];
    add_multiple(shares[m] - (dot(change, step) / dot(move, change)), move.data(), size,
                 step.data());
  }
  return step;
}

Parameters Stepper::solved_iteratively(const Point& point) {
  const Index size = objective_.size();
  const Index width = length(mean_squares_);
  const double curvature = std::min(weight_, point.loss) / 4 / real(size / width);
  std::vector<double> scale(size);
  std::vector<double> right_side(size);
  for (Index k = 0; k < size; ++k) {
    scale[k] = 1 / std::sqrt((curvature * mean_squares_[k % width]) +
                             objective_.penalty(1, 1, k % width).hi + kMinSquare);
    right_side[k] = point.descent[k].hi * scale[k];
  }
  Parameters step(size);
  ConjugateGradients solver([&](const double* v, double* out) {
    for (Index k = 0; k < size; ++k) step[k] = {v[k] * scale[k]};
    const Parameters image = objective_.curvature(point.coef, step);
    for (Index k = 0; k < size; ++k) out[k] = image[k].hi * scale[k];
  });
  // A step need be no more exact than Newton's model, which improves as the steps shrink.
  const double tolerance = steps_ == 0 ? 1 : std::clamp(size_, 1e-3, 1.0);
  const std::vector<double> solution =
      solver.solve(right_side, tolerance, 0, 100 + (10 * size), job_);
  for (Index k = 0; k < size; ++k) step[k] = {solution[k] * scale[k]};
  return step;
}

Parameters Stepper::step_from(const Point& point) {
  Parameters step = is_iterative_ ? solved_iteratively(point) : solved(point.descent);
  const bool has_lost_rank = factor_ && !factor_->dependent.empty();
  if (!is_iterative_ && !is_damped_ &&
      (has_lost_rank || !(scaled_norm(step) < (1 / kDamping) + (2 * scaled_norm(point.coef))))) {
    damping_ = kDamping;
    with_new_factor(point.coef, nullptr);
    step = solved(point.descent);
    if (has_lost_rank && factor_ && !factor_->dependent.empty())
      is_damped_ = false;  // then that was not the cause
  }
  last_size_ = std::exchange(size_, scaled_norm(step));
  decrement_ = dot(step, point.descent).hi;
  ++steps_;
  return step;
}

bool Stepper::has_converged(const Point& point, double tolerance) const {
  if (!is_iterative_ && (moved_ > kMaxMoved || is_damped_)) return false;
  const double scale = scaled_norm(point.coef) + kSmallestScore;
  const double shrinkage = steps_ > 1 && size_ < 0.1 * last_size_ ? size_ / last_size_ : 1;
  // Below this the gradient is only the rounding of the probabilities.
  const double rounding =
      square(kEpsilon) * point.loss * real(objective_.size()) / std::max(weight_, 1.0);
  return size_ * shrinkage <= tolerance * scale ||
         (decrement_ <= rounding && size_ <= kMaxFactorError * scale);
}

Point Stepper::moved(const Point& from, const Parameters& step, double share,
                     bool asks_separation) {
  Parameters coef = from.coef;
  add_multiple(DD{share}, step.data(), length(step), coef.data());
  const Parameters* asked = asks_separation ? &step : nullptr;
  if (is_iterative_ || share < 1) {
    // A factor that was made at the end of the whole step is of no use here.
    moved_ = kInfinity;
    damping_ = kDamping;
    return objective_.at(std::move(coef), nullptr, asked);
  }
  // An old factor shrinks the error by about as much as the scores have moved. The more gradients a
  // new one costs, the further they may move.
  const double cost = real(objective_.size()) / 100;
  const double move = std::sqrt(std::max(0.0, decrement_) / curvature_);
  moved_ += move;
  const bool is_slow = steps_ > 1 && size_ > kSlow * last_size_;
  const bool is_stale = moved_ > std::clamp(0.03 * cost, 0.02, kMaxMoved) || is_slow;
  const bool is_nearly_done = is_damped_ || (moved_ > kMaxMoved && move < kMaxMoved / 10);
  if ((is_stale && real(length(moves_) + 1) >= cost / 3) || is_nearly_done)
    return with_new_factor(coef, asked);
  return objective_.at(std::move(coef), nullptr, asked);
}

void Stepper::accept(const Point& from, const Point& to) {
  if (is_iterative_ || moved_ == 0) return;
  if (std::isinf(moved_)) {
    with_new_factor(to.coef, nullptr);
    return;
  }
  Parameters move = to.coef;
  Parameters change = from.descent;
  add_multiple(DD{-1}, from.coef.data(), length(move), move.data());
  add_multiple(DD{-1}, to.descent.data(), length(move), change.data());
  if (dot(move, change).hi > 0) moves_.emplace_back(std::move(move), std::move(change));
}

}  // namespace linregc
