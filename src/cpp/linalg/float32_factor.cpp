#include "linalg/float32_factor.hpp"

#include "kernels/matrix_products.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

using kernels::kBand;
using kernels::kBlockEntries;

// An eigenvalue that is 100 times the others gains on them by 1e10, and so cannot stay hidden.
constexpr int kStepsForEigenvalue = 5;

// out += the first `rows` rows of a band, times x; and the same with its transpose.
void add_band_times(const float* band, Index rows, const double* x, double* out) {
  kernels::active<kernels::MatrixProductKernels>().add_dots(
      {band, Dtype::float32, rows, kBand, kBand, 0}, {x, 1, 0}, out, 0);
}
void add_transposed_band_times(const float* band, Index rows, const double* x, double* out) {
  for (Index i = 0; i < rows; i += kBand) {
    kernels::active<kernels::MatrixProductKernels>().add_combinations(
        {band + (i * kBand), Dtype::float32, kBand, kBand, kBand, kBlockEntries * sizeof(float)},
        {x + i, 1, 0}, out, 0);
  }
}

}  // namespace

Float32Factor::Float32Factor(const CentredGram& matrix, const std::vector<double>& diagonal,
                             Job& job)
    : size_(matrix.size()),
      bands_(divide_up(size_, kBand)),
      scale_(bands_ * kBand),
      upper_(real(band_start(bands_)) * sizeof(float), "the factor of the cross products") {
  for (Index j = 0; j < size_; ++j) scale_[j] = 1 / std::sqrt(matrix.diagonal(j) + diagonal[j]);
  job.parallel_for(bands_, square(real(size_)),
                   [&](Index task) { load_band(matrix, bands_ - 1 - task); });
  is_positive_definite_ = eliminate(job);
}

// Negated, as the kernels want it.
void Float32Factor::load_band(const CentredGram& matrix, Index number) {
  const Index first = number * kBand;
  const Index cols = std::min(kBand, size_ - first);
  const double* u = &matrix.u[first];
  const double* v = &matrix.v[first];
  const double* scale = &scale_[first];
  for (Index i = 0; i < first + kBand; ++i) {
    const double* from = matrix.gram.band(number) + (i * kBand);
    float* to = band(number) + (i * kBand);
    const Index begin = std::max<Index>(0, i + 1 - first);
    if (begin > 0 || cols < kBand) std::fill_n(to, kBand, 0.0F);
    if (begin > 0) to[begin - 1] = -1;
    for (Index j = begin; j < cols; ++j) {
      const double centring = (matrix.u[i] * v[j]) + (matrix.v[i] * u[j]);
      to[j] = static_cast<float>((centring - from[j]) * scale_[i] * scale[j]);
    }
  }
}

// One row of blocks at a time, each from all the rows above it.
bool Float32Factor::eliminate(Job& job) {
  const auto& float32 = kernels::active<kernels::Float32Kernels>();
  for (Index row = 0; row < bands_; ++row) {
    const auto block = [&](Index col) { return band(col) + (row * kBlockEntries); };
    const Index count = bands_ - row;
    const double cycles_for_row = real(count * kBlockEntries) / 16;
    bool has_pivots = true;
    job.parallel_for(count, real(row * kBand) * cycles_for_row, [&](Index task) {
      const Index col = row + task;
      float32.add_products(band(row), band(col), row * kBand,
                           std::min(kBand, size_ - (col * kBand)), block(col));
      if (col == row) has_pivots = float32.factor(block(row));
      job.checkpoint();
    });
    if (!has_pivots) return false;
    job.parallel_for(count - 1, kBand * cycles_for_row,
                     [&](Index task) { float32.substitute(block(row), block(row + 1 + task)); });
  }
  return true;
}

void Float32Factor::solve_scaled(std::vector<double>& x) const {
  for (Index number = 0; number < bands_; ++number) {
    double* own = &x[number * kBand];
    std::array<double, kBand> known{};
    add_transposed_band_times(band(number), number * kBand, x.data(), known.data());
    for (Index i = 0; i < kBand; ++i) {
      const float* row = band(number) + (number * kBlockEntries) + (i * kBand);
      const double value = own[i] = (own[i] - known[i]) / row[i];
      for (Index j = i + 1; j < kBand; ++j) known[j] += value * row[j];
    }
  }
  std::vector<double> known(x.size());
  for (Index number = bands_ - 1; number >= 0; --number) {
    double* own = &x[number * kBand];
    double* own_known = &known[number * kBand];
    const float* block = band(number) + (number * kBlockEntries);
    for (Index j = kBand - 1; j >= 0; --j) {
      const double value = own[j] = (own[j] - own_known[j]) / block[(j * kBand) + j];
      for (Index i = 0; i < j; ++i) own_known[i] += value * block[(i * kBand) + j];
    }
    add_band_times(band(number), number * kBand, own, known.data());
  }
}

void Float32Factor::multiply_scaled(std::vector<double>& x) const {
  std::vector<double> image(x.size());
  for (Index number = 0; number < bands_; ++number)
    add_band_times(band(number), (number + 1) * kBand, &x[number * kBand], image.data());
  std::fill(x.begin(), x.end(), 0.0);
  for (Index number = 0; number < bands_; ++number)
    add_transposed_band_times(band(number), (number + 1) * kBand, image.data(), &x[number * kBand]);
}

void Float32Factor::solve(std::vector<double>& x) const {
  std::vector<double> scaled(scale_.size());
  for (Index j = 0; j < size_; ++j) scaled[j] = x[j] * scale_[j];
  solve_scaled(scaled);
  for (Index j = 0; j < size_; ++j) x[j] = scaled[j] * scale_[j];
}

double Float32Factor::scaled_norm(const std::vector<double>& x) const {
  double squares = 0;
  for (Index j = 0; j < size_; ++j) squares += square(x[j] / scale_[j]);
  return std::sqrt(squares);
}

// Power iterations on the matrix and on its inverse.
Cholesky::Spectrum Float32Factor::spectrum(Job& job) const {
  std::array<double, 2> eigenvalue{};
  job.parallel_for(2, kStepsForEigenvalue * square(real(size_)), [&](Index task) {
    Random random(0);
    std::vector<double> x(scale_.size());
    for (Index j = 0; j < size_; ++j) x[j] = random.uniform() - 0.5;
    for (int step = 0; step < kStepsForEigenvalue; ++step) {
      if (task == 0) {
        multiply_scaled(x);
      } else {
        solve_scaled(x);
      }
      eigenvalue[task] = std::sqrt(dot(x, x));
      for (double& entry : x) entry /= eigenvalue[task];
      job.checkpoint();
    }
  });
  return {std::sqrt(eigenvalue[0]), 1 / std::sqrt(eigenvalue[1])};
}

}  // namespace linregc
