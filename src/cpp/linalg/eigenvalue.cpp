// Lanczos' method reduces A to a small tridiagonal matrix, and bisection finds that one's largest
// eigenvalue.
#include "linalg/eigenvalue.hpp"

#include "linalg/matrix.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

// The largest eigenvalue is the first to converge, and typically has six digits by then.
constexpr Index kMaxSteps = 40;
// Each halves the interval, so these leave about float64's precision.
constexpr int kBisections = 50;
// A Lanczos vector this short, relative to A, is rounding: the Krylov space is exhausted.
constexpr double kBreakdown = 1e-12;

// Whether x I - T is positive definite.
bool exceeds_all_eigenvalues(double x, const std::vector<double>& diagonal,
                             const std::vector<double>& off_diagonal) {
  double pivot = 1;
  for (Index k = 0; k < length(diagonal); ++k) {
    pivot = x - diagonal[k] - (square(off_diagonal[k]) / pivot);
    if (!(pivot > 0)) return false;
  }
  return true;
}

}  // namespace

double largest_eigenvalue(const std::vector<double>& diagonal,
                          const std::vector<double>& off_diagonal, double low, double high) {
  for (int halving = 0; halving < kBisections; ++halving) {
    const double middle = (low + high) / 2;
    if (exceeds_all_eigenvalues(middle, diagonal, off_diagonal)) {
      high = middle;
    } else {
      low = middle;
    }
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
  std::vector<double> off_diagonal;
  double norm = safe_norm(next.data(), size);
  double high = 0;
  while (length(diagonal) < std::min(size, kMaxSteps) && norm > kBreakdown * high) {
    off_diagonal.push_back(diagonal.empty() ? 0 : norm);
    previous.swap(current);
    for (Index j = 0; j < size; ++j) current[j] = next[j] / norm;
    multiply(current.data(), next.data());
    diagonal.push_back(dot(current.data(), next.data(), size));
    for (Index j = 0; j < size; ++j)
      next[j] -= (diagonal.back() * current[j]) + (off_diagonal.back() * previous[j]);
    norm = safe_norm(next.data(), size);
    high = std::max(high, diagonal.back() + off_diagonal.back() + norm);  // Gershgorin's bound
  }
  return largest_eigenvalue(diagonal, off_diagonal, 0, high);
}

}  // namespace linregc
