#include "linalg/conjugate_gradients.hpp"

#include "linalg/eigenvalue.hpp"

namespace linregc {

// With P for the known diagonal, an error e has min(P) |e|^2 <= e^T A e <= r^T P^-1 r. It is 0 if
// no diagonal is known.
double ConjugateGradients::error_bound(const std::vector<double>& residual) const {
  double squares = 0;
  double least = 1;
  for (Index j = 0; j < length(known_diagonal); ++j) {
    squares += square(residual[j]) / known_diagonal[j];
    least = std::min(least, known_diagonal[j]);
  }
  return std::sqrt(squares / least);
}

// The error is at most the residual over the smallest eigenvalue. The steps' coefficients make up
// Lanczos' tridiagonal matrix, whose own eigenvalues estimate that.
std::vector<double> ConjugateGradients::solve(std::vector<double> b, double tolerance, double size,
                                              Index max_steps, Job& job) {
  const Index n = length(b);
  std::vector<double> x(n);
  std::vector<double> residual = std::move(b);
  std::vector<double> direction = residual;
  std::vector<double> product(n);
  std::vector<double> diagonal;
  std::vector<double> off_diagonal{0};
  double squared_residual = dot(residual, residual);
  // A few roundings of b are the least residual that float64 can reach.
  const double floor = std::max(square(4 * kEpsilon) * squared_residual, square(enough));
  double carried = 0;  // into the next entry of the diagonal
  const auto has_converged = [&] {
    // The steps may not have found the smallest eigenvalue yet, so it is never taken to be above
    // this.
    constexpr double kMaxSmallestEigenvalue = 0.05;
    const double allowed = tolerance * (size + std::sqrt(dot(x, x)));
    return std::sqrt(squared_residual) <= allowed * std::min(smallest, kMaxSmallestEigenvalue) &&
           error_bound(residual) <= allowed;
  };
  const auto update_eigenvalues = [&] {
    if (diagonal.empty()) return;
    // Gershgorin's bound: a row has three entries, and none exceeds the largest on the diagonal.
    const double bound = 3 * *std::max_element(diagonal.begin(), diagonal.end());
    largest = std::max(largest, largest_eigenvalue(diagonal, off_diagonal, 0, bound));
    std::vector<double> negated = diagonal;
    for (double& entry : negated) entry = -entry;
    const double lowest = -largest_eigenvalue(negated, off_diagonal, -bound, 0);
    smallest = std::min(smallest, std::max(lowest, kEpsilon * bound));
  };
  for (Index step = 0; step < max_steps && squared_residual > floor; ++step, ++steps) {
    if (has_converged()) {
      update_eigenvalues();
      if (has_converged()) return x;
    }
    job.checkpoint();
    multiply_(direction.data(), product.data());
    const double curvature = dot(direction, product);
    const bool exceeds_rounding = curvature > kEpsilon * largest * dot(direction, direction);
    if (!exceeds_rounding) break;
    const double alpha = squared_residual / curvature;
    for (Index j = 0; j < n; ++j) {
      x[j] += alpha * direction[j];
      residual[j] -= alpha * product[j];
    }
    const double beta = dot(residual, residual) / squared_residual;
    squared_residual *= beta;
    for (Index j = 0; j < n; ++j) direction[j] = residual[j] + (beta * direction[j]);
    diagonal.push_back((1 / alpha) + carried);
    off_diagonal.push_back(std::sqrt(beta) / alpha);
    carried = beta / alpha;
  }
  update_eigenvalues();
  return x;
}

}  // namespace linregc
