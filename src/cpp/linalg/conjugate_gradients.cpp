#include "linalg/conjugate_gradients.hpp"

#include "linalg/eigenvalue.hpp"

namespace linregc {

// The error is at most the residual over the smallest eigenvalue. The steps' coefficients make up
// Lanczos' tridiagonal matrix, whose own eigenvalues estimate that.
std::vector<double> ConjugateGradients::solve(std::vector<double> b, double tolerance, double size,
                                              Index max_steps, Job& job) {
  const Index n = length(b);
  std::vector<double> x(n);
  std::vector<double> residual = std::move(b);
  std::vector<double> direction = residual;
  std::vector<double> image(n);
  std::vector<double> diagonal;
  std::vector<double> beside{0};
  double squares = dot(residual, residual);
  const double floor = std::max(square(4 * kEpsilon) * squares, square(enough));
  double carried = 0;  // into the next entry of the diagonal
  const auto is_close = [&] {
    // An eigenvalue that the steps have not yet met may be smaller, so the estimate gets no credit
    // above this.
    constexpr double kMaxCredit = 0.05;
    return std::sqrt(squares) <=
           tolerance * std::min(smallest, kMaxCredit) * (size + std::sqrt(dot(x, x)));
  };
  const auto learn_eigenvalues = [&] {
    if (diagonal.empty()) return;
    const double bound = 3 * *std::max_element(diagonal.begin(), diagonal.end());
    largest = std::max(largest, largest_eigenvalue(diagonal, beside, 0, bound));
    std::vector<double> negated = diagonal;
    for (double& entry : negated) entry = -entry;
    smallest = std::min(
        smallest, std::max(-largest_eigenvalue(negated, beside, -bound, 0), kEpsilon * bound));
  };
  for (Index step = 0; step < max_steps && squares > floor; ++step, ++steps) {
    if (is_close()) {
      learn_eigenvalues();
      if (is_close()) return x;
    }
    job.checkpoint();
    multiply_(direction.data(), image.data());
    const double curvature = dot(direction, image);
    if (!(curvature > kEpsilon * largest * dot(direction, direction)))
      break;  // only rounding is left
    const double distance = squares / curvature;
    for (Index j = 0; j < n; ++j) {
      x[j] += distance * direction[j];
      residual[j] -= distance * image[j];
    }
    const double shrink = dot(residual, residual) / squares;
    squares *= shrink;
    for (Index j = 0; j < n; ++j) direction[j] = residual[j] + (shrink * direction[j]);
    diagonal.push_back((1 / distance) + carried);
    beside.push_back(std::sqrt(shrink) / distance);
    carried = shrink / distance;
  }
  learn_eigenvalues();
  return x;
}

}  // namespace linregc
