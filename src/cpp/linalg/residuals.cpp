#include "linalg/residuals.hpp"

namespace linregc {

Frame exact_frame(const Moments& moments) {
  Frame frame = moments.frame;
  for (Index j = 0; j < moments.columns(); ++j) {
    const double variance = std::max(0.0, moments.centred[j][j].hi / moments.weight.hi);
    frame.shift[j] =
        choose_shift(moments.mean(j).hi, std::sqrt(variance), Precision::double_double);
  }
  return frame;
}

Matrix<DD> residual_products(const Dataset& data, const Frame& frame,
                             const Matrix<DD>& combinations, Job& job) {
  const auto& panel = kernels::active<kernels::PanelKernels>();
  const Index d = data.X.cols;
  const Index cols = combinations.cols();
  const RowParts parts(data.rows(), 100'000 / (combinations.rows() * cols) + 8);
  std::vector<Matrix<DD>> sums(parts.count());
  job.expect_rows(data.rows());
  const double cycles = real(data.rows()) * real(cols) * (1 + (2 * real(combinations.rows())));
  job.parallel_for(parts.count(), cycles, [&](Index part) {
    Matrix<DD>& sum = sums[part] = Matrix<DD>(combinations.rows(), d + 2);
    BlockReader reader(data, frame, Precision::double_double, cols);
    const Panel work(4, std::min(data.rows(), kernels::kBlockRows));
    const kernels::Columns residual{work[0], work[1]};
    parts.for_each_block(part, job, [&](Index row, Index count) {
      const kernels::Block& block = reader.read(row, count);
      for (Index t = 0; t < combinations.rows(); ++t) {
        panel.combine_exactly(block.right, block.count, cols, block.norms, combinations[t],
                              residual);
        kernels::Columns weighted = residual;
        if (data.weighted()) {
          weighted = {work[2], work[3]};
          panel.multiply_exactly(residual, block.count, 1, reader.weight_rest(), weighted);
        }
        panel.add_exact_dots(block.right, block.count, d + 1, weighted, sum[t]);
        panel.add_exact_dots(residual, block.count, 1, weighted, sum[t] + d + 1);
      }
    });
  });
  for (Index part = 1; part < parts.count(); ++part) {
    for (Index t = 0; t < combinations.rows(); ++t) {
      for (Index j = 0; j < d + 2; ++j) sums[0][t][j] += sums[part][t][j];
    }
  }
  return std::move(sums[0]);
}

}  // namespace linregc
