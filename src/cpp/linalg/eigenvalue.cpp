// Lanczos' method reduces A to a small tridiagonal matrix, and bisection finds that one's largest
// eigenvalue.
#include "linalg/eigenvalue.hpp"

#include "linalg/matrix.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

constexpr Index kMaxSteps = 40;

// Whether x I - T is positive definite.
bool exceeds_all(double x, const std::vector<double>& diagonal, const std::vector<double>& beside) {
  double pivot = 1;
  for (Index k = 0; k < length(diagonal); ++k) {
    pivot = x - diagonal[k] - (square(beside[k]) / pivot);
    if (!(pivot > 0)) return false;
  }
  return true;
}

}  // namespace

double largest_eigenvalue(const std::vector<double>& diagonal, const std::vector<double>& beside,
                          double low, double high) {
  for (int halving = 0; halving < 50; ++halving) {
    const double middle = (low + high) / 2;
    (exceeds_all(middle, diagonal, beside) ? high : low) = middle;
  }
  return high;
}

double largest_eigenvalue(Index size, const std::function<void(const double*, double*)>& multiply) {
  std::vector<double> previous(size);
  std::vector<double> current(size);
  std::vector<double> next(size);
  Random random(0);
  for (double& entry : next) entry = random.uniform() - 0.25;
  std::vector<double> diagonal;
  std::vector<double> beside;
  double norm = safe_norm(next.data(), size);
  double high = 0;
  while (length(diagonal) < std::min(size, kMaxSteps) && norm > 1e-12 * high) {
    beside.push_back(diagonal.empty() ? 0 : norm);
    previous.swap(current);
    for (Index j = 0; j < size; ++j) current[j] = next[j] / norm;
    multiply(current.data(), next.data());
    diagonal.push_back(dot(current.data(), next.data(), size));
    for (Index j = 0; j < size; ++j)
      next[j] -= (diagonal.back() * current[j]) + (beside.back() * previous[j]);
    norm = safe_norm(next.data(), size);
    high = std::max(high, diagonal.back() + beside.back() + norm);  // Gershgorin's bound
  }
  return largest_eigenvalue(diagonal, beside, 0, high);
}

}  // namespace linregc
