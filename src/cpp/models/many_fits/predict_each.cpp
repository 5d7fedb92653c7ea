// Predictions in which each row has its own fit.
#include <array>

#include "data/checks.hpp"
#include "linalg/panel.hpp"
#include "linregc/many_fits.hpp"

namespace linregc {

void predict_each(const ManyModels& models, const MatrixView& X, const Index* fit_of_row,
                  double* out, const RunOptions& options, Missing missing) {
  Job job(options);
  const Design rows(X);
  require_fitted_columns(rows, models.features);
  require_finite("X", rows, job, missing == Missing::drop);
  const Index targets = models.targets;
  const RowParts parts(rows.rows(), 64);
  job.expect_rows(rows.rows());
  job.parallel_for(parts.count(), 4 * rows.entries() * real(targets), [&](Index part) {
    SparseBuffer buffer;
    std::array<Index, kernels::kBlockRows> fits{};
    parts.for_each_block(part, job, [&](Index first, Index count) {
      double* sums = out + (first * targets);
      std::copy_n(fit_of_row + first, count, fits.begin());
      if (*std::max_element(fits.begin(), fits.begin() + count) >= models.count)
        throw InputError("a row's fit must be among the fits, or negative");
      std::fill_n(sums, count * targets, 0.0);
      rows.for_each_entry(first, count, buffer, [&](Index i, Index col, double value) {
        for (Index t = 0; t < targets && fits[i] >= 0; ++t) {
          sums[(i * targets) + t] +=
              value * models.coef[(((fits[i] * targets) + t) * models.features) + col];
        }
      });
      for (Index i = 0; i < count; ++i) {
        for (Index t = 0; t < targets; ++t)
          sums[(i * targets) + t] += fits[i] < 0 ? kNaN : models.intercept[(fits[i] * targets) + t];
      }
    });
  });
  job.finish();
}

}  // namespace linregc
