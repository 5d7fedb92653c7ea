// What a Cholesky factor gives: solutions, and estimates of its singular values.
#include <array>

#include "linalg/cholesky.hpp"

namespace linregc {
namespace {

constexpr int kPowerIterations = 3;

template <class Kernel>
void substitute(Kernel kernel, const kernels::FactorRows& rows, Index size, DD* x) {
  constexpr Index kOnStack = 120;
  std::array<double, 2 * (kOnStack + 8)> small;
  std::vector<double> large(size > kOnStack ? 2 * (size + 8) : 0);
  kernel(rows, size, x, size > kOnStack ? large.data() : small.data());
}

// The largest singular value of one triangle of `rows`, each column times its `scale`, by power
// iteration from its longest row. `work` is for 2 * size numbers.
double largest_singular_value(const kernels::FactorRows& rows, Index size, bool upper,
                              Index longest, const double* scale, double* work, Job& job) {
  const auto step = kernels::active<kernels::FactorKernels>().power_step;
  double* v = work;
  double* next = work + size;
  const double* row = rows.hi + (longest * rows.stride);
  double estimate = 0;
  for (Index j = 0; j < size; ++j) {
    const double diagonal = upper ? 1 / row[longest] : row[longest];
    const double off_diagonal = (j > longest) == upper ? row[j] : 0;
    v[j] = scale[j] * (j == longest ? diagonal : off_diagonal);
    estimate += square(v[j]);
  }
  // The small constant keeps the start from being orthogonal to the answer.
  const double constant = 0.1 * std::sqrt(estimate / real(size));
  for (Index j = 0; j < size; ++j) v[j] = (v[j] + constant) * scale[j];
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    if (size > 64) job.checkpoint();
    std::fill_n(next, size, 0.0);
    const double image = step(rows, size, upper, v, next);
    double squares = 0;
    for (Index j = 0; j < size; ++j) squares += square(next[j] *= scale[j]);
    estimate = std::max(estimate, squares / image);
    const double shrink = 1 / std::sqrt(squares);
    for (Index j = 0; j < size; ++j) v[j] = next[j] * shrink * scale[j];
  }
  return std::sqrt(estimate);
}

}  // namespace

void Cholesky::forward(DD* x) const {
  substitute(kernels::active<kernels::FactorKernels>().forward, rows_from(0), rank(), x);
}

void Cholesky::backward(DD* x) const {
  substitute(kernels::active<kernels::FactorKernels>().backward, rows_from(0), rank(), x);
}

Cholesky::Spectrum Cholesky::spectrum(const std::vector<double>& norm, Job& job) const {
  const Index n = rank();
  if (n <= 1) return {};
  Matrix<double> work(2, 3 * n);
  std::array<double, 2> largest{};
  job.parallel_for(2, 2 * square(real(n)), [&](Index of_inverse) {
    double* scale = work[of_inverse];
    for (Index k = 0; k < n; ++k) scale[k] = of_inverse == 1 ? norm[basis[k]] : 1 / norm[basis[k]];
    largest[of_inverse] = largest_singular_value(
        rows_from(0), n, of_inverse == 0, of_inverse == 1 ? longest_inverse_row_ : longest_column_,
        scale, scale + n, job);
  });
  return {largest[0], 1 / largest[1]};
}

}  // namespace linregc
