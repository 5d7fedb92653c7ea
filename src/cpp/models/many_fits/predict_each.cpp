// Predictions in which each row has its own fit.
#include <array>
#include <numeric>

#include "data/checks.hpp"
#include "linalg/panel.hpp"
#include "linregc/many_fits.hpp"

namespace linregc {

namespace {

const double* coef_of(const ManyModels& models, Index fit, Index target) {
  return models.coef + (((fit * models.targets) + target) * models.features);
}

struct DenseRows {
  // Each row's sum stays in a register, and is taken from left to right as a single fit's is.
  void add_products(Index first, Index count, const Index* fits, double* sums) {
    const Index d = X.cols();
    std::array<Index, kernels::kBlockRows> numbers;
    std::iota(numbers.begin(), numbers.end(), first);
    constexpr Index kDoublesInL1 = 4096;
    const Index height = std::clamp<Index>(kDoublesInL1 / (d + 1), 1, count);
    values.resize(height * d);
    for (Index done = 0; done < count; done += height) {
      const Index end = std::min(count, done + height);
      X.gather(&numbers[done], end - done, values.data(), d, 1);
      for (Index i = done; i < end; ++i) {
        const double* x = values.data() + ((i - done) * d);
        if (fits[i] < 0) continue;
        for (Index t = 0; t < models.targets; ++t)
          sums[(i * models.targets) + t] =
              std::inner_product(x, x + d, coef_of(models, fits[i], t), 0.0);
      }
    }
  }

  const Design& X;
  const ManyModels& models;
  std::vector<double> values;
};

// A row without a fit becomes NaN.
void add_intercepts(const ManyModels& models, Index count, const Index* fits, double* sums) {
  const Index targets = models.targets;
  for (Index i = 0; i < count; ++i) {
    for (Index t = 0; t < targets; ++t)
      sums[(i * targets) + t] += fits[i] < 0 ? kNaN : models.intercept[(fits[i] * targets) + t];
  }
}

}  // namespace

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
    DenseRows dense{rows, models};
    std::array<Index, kernels::kBlockRows> fits{};
    parts.for_each_block(part, job, [&](Index first, Index count) {
      double* sums = out + (first * targets);
      std::copy_n(fit_of_row + first, count, fits.begin());
      if (*std::max_element(fits.begin(), fits.begin() + count) >= models.count)
        throw InputError("a row's fit must be among the fits, or negative");
      std::fill_n(sums, count * targets, 0.0);
      if (rows.is_sparse()) {
        rows.for_each_entry(first, count, buffer, [&](Index i, Index col, double value) {
          if (fits[i] < 0) return;
          for (Index t = 0; t < targets; ++t)
            sums[(i * targets) + t] += value * coef_of(models, fits[i], t)[col];
        });
      } else {
        dense.add_products(first, count, fits.data(), sums);
      }
      add_intercepts(models, count, fits.data(), sums);
    });
  });
  job.finish();
}

}  // namespace linregc
