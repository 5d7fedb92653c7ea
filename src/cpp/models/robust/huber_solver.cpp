#include "models/robust/huber_solver.hpp"

namespace linregc {
namespace {

// With less, a direction that only outliers have would magnify the gradient's rounding too much.
constexpr double kFaintDamping = 1e-4;
constexpr double kDampingFactor = 10;
// The closed form holds only for the present outliers, so the scale may change by so much a step.
constexpr double kMaxScaleFactor = 8;
// Float64 products then keep 8 digits of a step.
constexpr double kLeastFloat64Pivot = 1e-3;

}  // namespace

Wanted HuberSolver::full_curvature() const {
  Wanted wanted;
  wanted.curvature =
      precision_ == Precision::float64 ? Curvature::full : Curvature::full_in_double_double;
  wanted.floor = std::max(damping_, least_damping_);
  return wanted;
}

Point HuberSolver::start_at(Parameters coef) {
  Point point = objective_.at(std::move(coef), full_curvature());
  factor_at(point);
  return point;
}

void HuberSolver::factor_at(Point& point) {
  while (true) {
    if (point.sums.products.empty()) point = objective_.at(std::move(point.coef), full_curvature());
    hessian_ = objective_.hessian(point, job_);
    const bool is_float64 = precision_ == Precision::float64;
    const double tolerance = is_float64 ? kLeastFloat64Pivot : kStrictRankTolerance;
    const Factorisation& factor =
        factor_.emplace(hessian_.factor(tolerance, precision_, job_, Cholesky::Inverse::unwanted));
    mean_squares_ = point.sums.diagonal();
    point.sums.products.clear();
    if (factor.rank() == length(hessian_.places) || (!is_float64 && least_damping_ > 0)) break;
    if (is_float64) {
      precision_ = Precision::double_double;
      objective_.make_exact();
    } else {
      least_damping_ = kFaintDamping;
    }
  }
  total_curvature_ = std::max(mean_squares_[0], kMinSquare);
  for (double& squares : mean_squares_) squares /= total_curvature_;
}

Parameters HuberSolver::solved(const Parameters& values, const Parameters& low) const {
  Parameters solution(values.size());
  if (!factor_) return solution;
  std::vector<DD> in_order;
  for (const Index k : factor_->basis) {
    const Index place = hessian_.places[k];
    in_order.push_back({values[place], low.empty() ? 0 : low[place]});
  }
  factor_->solve(in_order.data());
  for (Index k = 0; k < factor_->rank(); ++k)
    solution[hessian_.places[factor_->basis[k]]] = in_order[k].hi;
  return solution;
}

double HuberSolver::rounding_at(const Parameters& coef) const {
  constexpr double kRoundings = 8;
  return kRoundings * kEpsilon * (1 + size_of(coef));
}

bool HuberSolver::has_converged(Point& point) {
  const Parameters step = solved(point.sums.descent, point.sums.descent_low);
  const double move = std::sqrt(std::abs(dot(step, point.sums.descent)) / total_curvature_);
  if (!(move <= (tolerance_ * profile_.scale) + rounding_at(point.coef))) return false;
  add_multiple(1.0, step.data(), length(step), point.coef.data());
  return true;
}

// With H for the Hessian at the scale s, let b be the inliers' part of the descent and t the rest.
// The best step for the scale u s is H^-1 (b + u t), and the best u has
//   u^2 = (inlier_squares / s - b H^-1 b) / (spare_weight s - t H^-1 t).
Parameters HuberSolver::closed_form_step(const Point& point, double least, double most) const {
  PassRequest request = objective_.request();
  request.coef = point.coef;
  const Parameters b = profile_.descent_of_inliers(std::move(request));
  Parameters t = point.sums.descent;
  add_multiple(-1.0, b.data(), length(t), t.data());
  const Parameters along_t = solved(t);
  const double s = profile_.scale;
  const double numerator = std::max(0.0, (profile_.inlier_squares / s) - dot(b, solved(b)));
  const double denominator = (profile_.spare_weight * s) - dot(t, along_t);
  const double best = denominator > 0 ? std::sqrt(numerator / denominator) : kInfinity;

  Parameters step = solved(point.sums.descent, point.sums.descent_low);
  const double u = std::clamp(best, least / s, most / s);
  add_multiple(u - 1, along_t.data(), length(step), step.data());
  return step;
}

Parameters HuberSolver::step_from(Point& point) {
  const double s = profile_.scale;
  return closed_form_step(point, std::max(profile_.least_scale, s / kMaxScaleFactor),
                          s * kMaxScaleFactor);
}

void HuberSolver::accept(const Point& /*from*/, Point& to, double length) {
  if (length < 1) {
    damping_ = std::min(1.0, std::max(damping_, kFaintDamping) * kDampingFactor / length);
  } else {
    damping_ = damping_ > kFaintDamping ? damping_ / kDampingFactor : 0;
  }
  factor_at(to);
}

}  // namespace linregc
