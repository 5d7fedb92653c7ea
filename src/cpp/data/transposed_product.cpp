#include "data/transposed_product.hpp"

#include "data/dataset.hpp"
#include "linalg/panel.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// A tile is long in the direction that X is stored, and stays in the cache for all the residuals.
void add_by_tiles(const Design& X, const std::vector<double>& shift,
                  const Matrix<double>& residuals, Matrix<double>& out, Job& job) {
  const Index height = X.is_row_major() ? 32 : kBlockRows;
  const Index width = X.is_row_major() ? 512 : 16;
  const double cycles = X.entries() * real(residuals.rows()) / 2;
  job.parallel_for(divide_up(X.cols(), width), cycles, [&](Index task) {
    const Index first = task * width;
    const Design columns = X.column_range(first, std::min(width, X.cols() - first));
    for (Index row = 0; row < X.rows(); row += height) {
      job.checkpoint();
      const Index count = std::min(height, X.rows() - row);
      for (Index a = 0; a < residuals.rows(); ++a)
        columns.add_transposed(row, count, &shift[first], residuals[a] + row, out[a] + first);
    }
  });
}

void add_by_entries(const Design& X, const std::vector<double>& shift,
                    const Matrix<double>& residuals, Matrix<double>& out, Job& job) {
  job.parallel_for(residuals.rows(), 4 * X.entries(), [&](Index a) {
    SparseBuffer buffer;
    for (Index row = 0; row < X.rows(); row += kBlockRows) {
      job.checkpoint();
      const auto add = [&](Index i, Index j, double x) {
        out[a][j] += (x - shift[j]) * residuals[a][row + i];
      };
      X.for_each_entry(row, std::min(kBlockRows, X.rows() - row), buffer, add);
    }
  });
}

}  // namespace

Matrix<double> transposed_product(const Design& X, const std::vector<double>& shift,
                                  const Matrix<double>& residuals, Job& job) {
  Matrix<double> out(residuals.rows(), X.cols());
  if (X.is_sparse()) {
    add_by_entries(X, shift, residuals, out, job);
  } else {
    add_by_tiles(X, shift, residuals, out, job);
  }
  return out;
}

std::vector<double> sum_of_rows(const Design& X, const Design& multipliers, Job& job) {
  constexpr double kEntriesPerSum = 400;
  const RowParts parts(X.rows(), parts_for_column_sums(X.entries(), X.cols() + 1, kEntriesPerSum));
  const std::vector<double> no_shift(X.cols());
  Matrix<double> sums(parts.count(), X.cols());
  job.parallel_for(parts.count(), X.entries(), [&](Index part) {
    std::array<double, kBlockRows> block;
    SparseBuffer buffer;
    double* sum = sums[part];
    parts.for_each_block(part, job, [&](Index row, Index count) {
      multipliers.read_column(row, count, 0, block.data());
      if (X.is_sparse()) {
        const auto add = [&](Index i, Index j, double x) { sum[j] += x * block[i]; };
        X.for_each_entry(row, count, buffer, add);
      } else {
        X.add_transposed(row, count, no_shift.data(), block.data(), sum);
      }
    });
  });
  std::vector<double> total(X.cols());
  for (Index part = 0; part < parts.count(); ++part)
    add_multiple(1.0, sums[part], X.cols(), total.data());
  return total;
}

}  // namespace linregc
