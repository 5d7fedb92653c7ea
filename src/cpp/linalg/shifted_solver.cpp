#include "linalg/shifted_solver.hpp"

#include <utility>

#include "kernels/reflections.hpp"
#include "linalg/refined_solver.hpp"

namespace linregc {
namespace {

// The smallest eigenvalue must be so many times the form's error. Otherwise a step could be small
// only because the form is wrong about some direction.
constexpr double kClearOfError = 1000;

// Turns `size` numbers into the vector of the reflection that leaves only their last, and returns
// what that becomes.
double make_reflector(double* x, Index size) {
  const double last = x[size - 1];
  const double squares = dot(x, x, size);
  if (squares < std::numeric_limits<double>::min() / kEpsilon) {  // far below the form's error
    std::fill_n(x, size, 0.0);
    return 0;
  }
  const double image = -std::copysign(std::sqrt(squares), last);
  x[size - 1] -= image;
  const double scale = 1 / std::sqrt(squares - (last * image));
  for (Index j = 0; j < size; ++j) x[j] *= scale;
  return image;
}

}  // namespace

ShiftedSolver::ShiftedSolver(const SymmetricMatrix& A, std::vector<double> diagonal,
                             double constant, Job& job)
    : matrix_(A),
      penalty_(std::move(diagonal)),
      constant_(constant),
      size_(length(penalty_)),
      scale_(size_),
      reflectors_(size_,
                  round_up(size_, kernels::kReflectionPadding) | kernels::kReflectionPadding),
      diagonal_(size_),
      beside_(size_),
      ones_(reflectors_.cols()) {
  if (!std::all_of(penalty_.begin(), penalty_.end(), is_moderate)) return;
  double trace = 0;
  for (Index i = 0; i < size_; ++i) {
    ones_[i] = scale_[i] = 1 / std::sqrt(penalty_[i]);
    for (Index j = 0; j <= i; ++j) reflectors_[i][j] = A[i][j].hi * scale_[i] * scale_[j];
    trace += reflectors_[i][i];
  }
  if (!is_moderate(trace)) return;
  error_ = kFloat64Error * trace;
  reduce(job);
  reflect(false, ones_);
}

// From the last row up. Each reflection changes the rows above it by v w^T + w v^T. That is put off
// until the next one needs its product with them.
void ShiftedSolver::reduce(Job& job) {
  const Index stride = reflectors_.cols();
  Matrix<double> work(3, stride);
  double* v = work[0];
  double* w = work[1];
  double* next = work[2];
  for (Index i = size_ - 1; i >= 0; --i) {
    double* u = reflectors_[i];
    add_multiple(-v[i], w, i + 1, u);
    add_multiple(-w[i], v, i + 1, u);
    diagonal_[i] = std::exchange(u[i], 0);
    if (i == 0) break;
    beside_[i] = make_reflector(u, i);
    std::fill_n(next, stride, 0.0);
    kernels::active<kernels::ReflectionKernels>().update_and_multiply(reflectors_[0], stride, i, v,
                                                                      w, u, next);
    add_multiple(-dot(u, next, i) / 2, u, i, next);
    v = u;
    std::swap(w, next);
    job.checkpoint();
  }
}

void ShiftedSolver::reflect(bool upwards, std::vector<double>& x) const {
  kernels::active<kernels::ReflectionKernels>().reflect(reflectors_[0], reflectors_.cols(), size_,
                                                        upwards, x.data());
}

std::optional<std::vector<double>> ShiftedSolver::reciprocal_pivots(double shift) const {
  std::vector<double> reciprocals(size_);
  for (Index i = 0; i < size_; ++i) {
    const double taken = i > 0 ? square(beside_[i]) * reciprocals[i - 1] : 0;
    const double pivot = diagonal_[i] + shift - taken;
    if (!(pivot > 0)) return {};
    reciprocals[i] = 1 / pivot;
  }
  return reciprocals;
}

void ShiftedSolver::solve_tridiagonal(const std::vector<double>& reciprocals,
                                      std::vector<double>& x) const {
  for (Index i = 1; i < size_; ++i) x[i] -= beside_[i] * reciprocals[i - 1] * x[i - 1];
  for (Index i = size_ - 1; i >= 0; --i)
    x[i] = (x[i] - (i + 1 < size_ ? beside_[i + 1] * x[i + 1] : 0)) * reciprocals[i];
}

std::optional<std::vector<DD>> ShiftedSolver::solve(double alpha,
                                                    const std::vector<DD>& right_side) const {
  if (!is_moderate(alpha) || !std::isfinite(error_)) return {};
  const std::optional<std::vector<double>> reciprocals = reciprocal_pivots(alpha);
  if (!reciprocals || !reciprocal_pivots(alpha - (kClearOfError * error_))) return {};
  std::vector<double> diagonal(size_);
  std::vector<double> norm(size_);
  for (Index j = 0; j < size_; ++j) {
    diagonal[j] = alpha * penalty_[j];
    norm[j] = std::sqrt(std::max(0.0, matrix_.diagonal(j).hi) + diagonal[j]);
  }
  // Sherman and Morrison's formula allows for the constant.
  const double constant = alpha * constant_;
  std::vector<double> of_ones = ones_;
  if (constant > 0) solve_tridiagonal(*reciprocals, of_ones);
  const double share = constant / (1 + (constant * dot(ones_, of_ones)));
  const auto solve_roughly = [&](std::vector<DD>& values) {
    std::vector<double> x(ones_.size());
    for (Index j = 0; j < size_; ++j) x[j] = values[j].hi * scale_[j];
    reflect(false, x);
    solve_tridiagonal(*reciprocals, x);
    add_multiple(-share * dot(ones_, x), of_ones.data(), size_, x.data());
    reflect(true, x);
    for (Index j = 0; j < size_; ++j) values[j] = {x[j] * scale_[j]};
  };
  std::vector<DD> x;
  if (!refine_solution({matrix_, diagonal, constant}, norm, solve_roughly, right_side, x))
    return {};
  return x;
}

}  // namespace linregc
