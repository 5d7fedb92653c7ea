// The iterative solver, for a matrix that is known only by its products.
#pragma once

#include <functional>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Solves A x = b for a positive semi-definite A, scaled to a diagonal of at most 1, where
// multiply(v, out) sets out = A v. What it learns of A's eigenvalues serves later solves too.
class ConjugateGradients {
 public:
  using Multiply = std::function<void(const double*, double*)>;
  explicit ConjugateGradients(Multiply multiply) : multiply_(std::move(multiply)) {}

  // Starts from 0, and stops once the error is within tolerance * (size + |x|), or at the limit of
  // float64, or after `max_steps`.
  std::vector<double> solve(std::vector<double> b, double tolerance, double size, Index max_steps,
                            Job& job);

  double enough = 0;  // a norm of the residual at which to stop in any case
  // Optional: positive numbers on a diagonal that A is known to exceed, such as a ridge penalty.
  // They bound the error even along eigenvectors that the steps have not met.
  std::vector<double> known_diagonal;
  Index steps = 0;  // of all solves
  // Estimates of the extreme eigenvalues other than 0.
  double smallest = 1;
  double largest = 1;

 private:
  [[nodiscard]] double error_bound(const std::vector<double>& residual) const;

  Multiply multiply_;
};

}  // namespace linregc
