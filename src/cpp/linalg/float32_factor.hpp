// Cholesky's factor in float32, without pivoting: a preconditioner for a well-conditioned matrix.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/float32_gram.hpp"

namespace linregc {

// The first u.size() columns of a Gram matrix, less u v^T + v u^T. That form centres either the
// columns or the rows that it was summed from.
struct CentredGram {
  const Float32Gram& gram;
  std::vector<double> u;
  std::vector<double> v;

  [[nodiscard]] Index size() const { return length(u); }
  [[nodiscard]] double diagonal(Index j) const { return gram(j, j) - (2 * u[j] * v[j]); }
};

class Float32Factor {
 public:
  // Of the matrix plus `diagonal`. The sum's own diagonal must be positive.
  Float32Factor(const CentredGram& matrix, const std::vector<double>& diagonal, Job& job);

  // If not, there is no factor.
  [[nodiscard]] bool is_positive_definite() const { return is_positive_definite_; }

  // x = A^-1 x, in float64 arithmetic.
  void solve(std::vector<double>& x) const;
  // The norm of x, with each entry times the root of A's diagonal one.
  [[nodiscard]] double scaled_norm(const std::vector<double>& x) const;
  [[nodiscard]] Cholesky::Spectrum spectrum(Job& job) const;

 private:
  [[nodiscard]] float* band(Index number) const {
    return static_cast<float*>(upper_.data()) + band_start(number);
  }
  void load_band(const CentredGram& matrix, Index number);
  bool eliminate(Job& job);

  // These take vectors of whole bands, and the matrix scaled to a unit diagonal.
  void solve_scaled(std::vector<double>& x) const;
  void multiply_scaled(std::vector<double>& x) const;

  Index size_;
  Index bands_;
  std::vector<double> scale_;  // 0 past the last column, where the matrix goes on as the identity
  LargeBuffer upper_;
  bool is_positive_definite_ = false;
};

}  // namespace linregc
