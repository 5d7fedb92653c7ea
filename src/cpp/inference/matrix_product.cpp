#include "inference/matrix_product.hpp"

#include "kernels/matrix_products.hpp"

namespace linregc {
namespace {

// So many rows on the left repay reading the right side, and stay in the L2 cache.
constexpr Index kLeftRows = 48;
// So many rows of a tile of the right side stay in the L1 cache.
constexpr Index kRightRows = 96;

Index leading_zeros(const double* values, Index size) {
  return std::find_if(values, values + size, [](double value) { return value != 0; }) - values;
}

Index size_without_trailing_zeros(const double* values, Index size) {
  while (size > 0 && values[size - 1] == 0) --size;
  return size;
}

// For each kRightRows rows: the column before which they are all zero, short of the last vector.
std::vector<Index> first_columns(const Matrix<double>& right) {
  std::vector<Index> first(divide_up(right.rows(), kRightRows),
                           right.cols() - kernels::kMinVectorLength);
  for (Index k = 0; k < right.rows(); ++k)
    first[k / kRightRows] = leading_zeros(right[k], first[k / kRightRows]);
  return first;
}

void add_narrow_product(const double* left, const Matrix<double>& right, double* out) {
  for (Index j = 0; j < right.cols(); ++j) {
    double sum = 0;
    for (Index k = 0; k < right.rows(); ++k) sum += left[k] * right[k][j];
    out[j] += sum;
  }
}

}  // namespace

void add_matrix_product(Index rows, const WriteLeftRow& write_left_row, const Matrix<double>& right,
                        double* out, Job& job) {
  constexpr Index kMaxTasks = 256;
  const Index depth = right.rows();
  const Index cols = right.cols();
  const bool is_narrow = cols < kernels::kMinVectorLength;
  const std::vector<Index> first = is_narrow ? std::vector<Index>() : first_columns(right);
  const auto add_rows = [&](Index row, Index count, Matrix<double>& left) {
    Index used = 0;
    for (Index i = 0; i < count; ++i) {
      write_left_row(row + i, left[i]);
      if (is_narrow) add_narrow_product(left[i], right, out + ((row + i) * cols));
      used = std::max(used, size_without_trailing_zeros(left[i], depth));
    }
    for (Index k = 0; k < used && !is_narrow; k += kRightRows) {
      const Index col = first[k / kRightRows];
      kernels::active<kernels::MatrixProductKernels>().add_combinations(
          {right[k] + col, Dtype::float64, std::min(kRightRows, used - k), cols - col, cols, 0},
          {left[0] + k, count, depth}, out + (row * cols) + col, cols);
    }
  };

  const Index blocks = divide_up(rows, kLeftRows);
  const Index tasks = std::min(kMaxTasks, blocks);
  job.parallel_for(tasks, real(rows) * real(depth + 16) * (2 + (real(cols) / 8)), [&](Index task) {
    Matrix<double> left(std::min(kLeftRows, rows), depth);
    for (Index block = blocks * task / tasks; block < blocks * (task + 1) / tasks; ++block) {
      if (blocks > 1) job.checkpoint();
      add_rows(block * kLeftRows, std::min(kLeftRows, rows - (block * kLeftRows)), left);
    }
  });
}

}  // namespace linregc
