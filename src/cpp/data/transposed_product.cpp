#include "data/transposed_product.hpp"

#include "data/dataset.hpp"
#include "kernels/matrix_products.hpp"
#include "linalg/panel.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// A tile is long in the direction that X is stored.
void add_by_tiles(const Design& X, const std::vector<double>& shift, const double* residuals,
                  double* out, Job& job) {
  const Index height = X.is_row_major() ? 32 : kBlockRows;
  const Index width = X.is_row_major() ? 512 : 16;
  job.parallel_for(divide_up(X.cols(), width), X.entries() / 2, [&](Index task) {
    const Index first = task * width;
    const Design columns = X.column_range(first, std::min(width, X.cols() - first));
    for (Index row = 0; row < X.rows(); row += height) {
      job.checkpoint();
      const Index count = std::min(height, X.rows() - row);
      columns.add_transposed(row, count, &shift[first], residuals + row, out + first);
    }
  });
}

// For several residuals, each tile is converted and shifted once, into a panel.
void add_by_panels(const Design& X, const std::vector<double>& shift,
                   const Matrix<double>& residuals, Matrix<double>& out, Job& job) {
  constexpr Index kTasks = 256;
  const Index width = X.is_row_major() ? 64 : 8;
  const Index tiles = divide_up(X.cols(), width);
  const Index tasks = std::min(kTasks, tiles);
  const std::vector<double> ones(width, 1.0);
  Matrix<double> padded(residuals.rows(), round_up(X.rows(), kernels::kRowGroup));
  for (Index a = 0; a < residuals.rows(); ++a) std::copy_n(residuals[a], X.rows(), padded[a]);
  const auto add_dots = kernels::active<kernels::MatrixProductKernels>().add_dots;
  job.parallel_for(tasks, X.entries() * (1 + (real(residuals.rows()) / 8)), [&](Index task) {
    const Panel panel(width, 0);
    for (Index tile = tiles * task / tasks; tile < tiles * (task + 1) / tasks; ++tile) {
      const Index first = tile * width;
      const Design columns = X.column_range(first, std::min(width, X.cols() - first));
      for (Index row = 0; row < X.rows(); row += kBlockRows) {
        job.checkpoint();
        const Index count = std::min(kBlockRows, X.rows() - row);
        columns.pack(row, count, ones.data(), &shift[first], nullptr, panel[0]);
        add_dots({panel[0], Dtype::float64, columns.cols(), round_up(count, kernels::kRowGroup),
                  kernels::kColumnStride, 0},
                 {padded[0] + row, padded.rows(), padded.cols()}, out[0] + first, out.cols());
      }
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
  } else if (residuals.rows() == 1) {
    add_by_tiles(X, shift, residuals[0], out[0], job);
  } else {
    add_by_panels(X, shift, residuals, out, job);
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
