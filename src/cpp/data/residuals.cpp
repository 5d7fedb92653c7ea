#include "data/residuals.hpp"

namespace linregc {
namespace {

// Zeroes the residual of row i, if that is among the block's rows.
void leave_out(Index i, Index rows, kernels::Columns residual) {
  if (i >= 0 && i < rows) residual.hi[i] = residual.lo[i] = 0;
}

}  // namespace

Matrix<DD> residual_products(const Dataset& data, const Scaling& scaling,
                             const Matrix<DD>& combinations, Precision factored_in, Job& job,
                             const Index* skipped) {
  const auto& panel = kernels::active<kernels::PanelKernels>();
  const auto add =
      factored_in == Precision::float64 ? &ResidualSums::add_quick : &ResidualSums::add_careful;
  const Index count = combinations.rows();
  const Index cols = combinations.cols();
  const Index d = skipped == nullptr ? data.X.cols() : data.columns();
  const Split split(data, scaling);
  const Index sparse_columns = length(split.sparse_columns);
  const RowParts parts(data.rows(), (100'000 / (count * cols)) + 8);
  // There is little to do with each value, so it pays to keep the panel in the L1 cache.
  constexpr Index kRowsAtOnce = 64;
  std::vector<std::vector<ResidualSums>> sums(parts.count());
  job.expect_rows(data.rows());
  job.parallel_for(parts.count(), (data.X.entries() + data.y.entries()) * (1 + real(count)),
                   [&](Index part) {
                     sums[part].assign(count, ResidualSums(d - sparse_columns, sparse_columns));
                     SplitReader reader(split);
                     const Panel work(4, 0);
                     const kernels::Columns residual{work[0], work[1]};
                     const kernels::Columns weighted =
                         data.weighted() ? kernels::Columns{work[2], work[3]} : residual;
                     const auto add_rows = [&](Index row, Index rows) {
                       const kernels::Block& block = reader.read(row, rows);
                       for (Index t = 0; t < count; ++t) {
                         reader.combine(combinations[t], residual);
                         if (skipped != nullptr) leave_out(skipped[t] - row, rows, residual);
                         if (data.weighted())
                           panel.multiply_exactly(residual, block.count, 1,
                                                  reader.panel.weight_rest(), weighted);
                         (sums[part][t].*add)(block, residual, weighted);
                         if (split.is_sparse) {
                           kernels::active<kernels::SparseKernels>().add_transposed_exactly(
                               reader.sparse, weighted, sums[part][t].sparse.data());
                         }
                       }
                     };
                     parts.for_each_block(part, job, [&](Index row, Index rows) {
                       for (Index done = 0; done < rows; done += kRowsAtOnce)
                         add_rows(row + done, std::min(kRowsAtOnce, rows - done));
                     });
                   });
  Matrix<DD> total(count, d + 2);
  for (const std::vector<ResidualSums>& part : sums) {
    for (Index t = 0; t < count; ++t) part[t].add_to(split, total[t], d + 1);
  }
  return total;
}

}  // namespace linregc
