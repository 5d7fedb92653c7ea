// What a Cholesky factor gives: solutions, and estimates of its singular values.
#include <array>

#include "linalg/cholesky.hpp"

namespace linregc {
namespace {

// The estimates serve error bounds, for which the right order of magnitude will do.
constexpr int kPowerIterations = 3;
// Added to each entry of the start, relative to a typical one, so that it is not orthogonal to the
// answer.
constexpr double kStartOffset = 0.1;
// A power iteration on so few columns ends too soon to need checkpoints.
constexpr Index kMaxColumnsOfQuickIteration = 64;

template <class Kernel>
void substitute(Kernel kernel, const kernels::FactorRows& rows, Index size, DD* x) {
  constexpr Index kOnStack = 120;
  std::array<double, 2 * (kOnStack + 8)> stack_work;
  std::vector<double> heap_work(size > kOnStack ? 2 * (size + 8) : 0);
  kernel(rows, size, x, size > kOnStack ? heap_work.data() : stack_work.data());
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
  const double offset = kStartOffset * std::sqrt(estimate / real(size));
  for (Index j = 0; j < size; ++j) v[j] = (v[j] + offset) * scale[j];
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    if (size > kMaxColumnsOfQuickIteration) job.checkpoint();
    std::fill_n(next, size, 0.0);
    const double squared_image = step(rows, size, upper, v, next);
    double squares = 0;
    for (Index j = 0; j < size; ++j) {
      next[j] *= scale[j];
      squares += square(next[j]);
    }
    estimate = std::max(estimate, squares / squared_image);
    const double reciprocal_norm = 1 / std::sqrt(squares);
    for (Index j = 0; j < size; ++j) v[j] = next[j] * reciprocal_norm * scale[j];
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
  job.parallel_for(2, 2 * square(real(n)), [&](Index task) {
    // L's smallest singular value is the reciprocal of its inverse's largest.
    const bool of_inverse = task == 1;
    double* scale = work[task];
    for (Index k = 0; k < n; ++k) scale[k] = of_inverse ? norm[basis[k]] : 1 / norm[basis[k]];
    const Index longest = of_inverse ? longest_inverse_row_ : longest_column_;
    largest[task] = largest_singular_value(rows_from(0), n, /*upper=*/!of_inverse, longest, scale,
                                           scale + n, job);
  });
  return {largest[0], 1 / largest[1]};
}

}  // namespace linregc
