#include "models/common/predict.hpp"

#include "data/checks.hpp"
#include "kernels/predict.hpp"
#include "linalg/panel.hpp"
#include "moments/moments.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// For each target of the model, the norm of its residuals against column column_of(target) of y.
template <class ColumnOf>
std::vector<double> residual_norms(const LinearModel& model, const Design& X, const Design& y,
                                   const ColumnOf& column_of, Job& job) {
  const LinearPredictor chunks(model, X);
  Matrix<double> parts(model.targets(), chunks.count());
  chunks.for_each(job, [&](Index chunk, Index first, Index count, Index t, double* scores) {
    std::array<double, kernels::kBlockRows> values;
    for (Index done = 0; done < count; done += kernels::kBlockRows) {
      const Index rows = std::min(kernels::kBlockRows, count - done);
      y.read_column(first + done, rows, column_of(t), values.data());
      for (Index i = 0; i < rows; ++i) scores[done + i] -= values[i];
    }
    parts[t][chunk] = safe_norm(scores, count);
  });
  std::vector<double> norms(model.targets());
  for (Index t = 0; t < model.targets(); ++t) {
    norms[t] = safe_norm(parts[t], parts.cols());
    if (!std::isfinite(norms[t])) require_finite("y", y, job);
  }
  return norms;
}

// The norm of a column about its mean.
double centred_norm(const Design& y, Index col, Job& job) {
  const Design column = y.column_range(col, 1);
  const Moments moments = compute_moments({column, column, {}}, Precision::double_double, job);
  return moments.scaling.to_caller(std::sqrt(moments.centred.diagonal(0).hi), 0);
}

void require_test_data(const LinearModel& model, const Design& X, const Design& y, Index targets) {
  require_some_rows(X);
  require_model_fits(model, X);
  require_same_rows("y", y, X);
  if (y.cols() != targets) {
    throw InputError("y must have a column for each of the model's " + std::to_string(targets) +
                     " targets, not " + std::to_string(y.cols()));
  }
}

// With several targets it pays to pack a block of rows once, and multiply it by all of them.
void predict_by_blocks(const LinearModel& model, const Design& X, double* out, Missing missing,
                       Job& job) {
  const Index d = X.cols();
  const Index targets = model.targets();
  Matrix<double> coef(d + 1, round_up(targets, kernels::kProductColumns));
  for (Index t = 0; t < targets; ++t) {
    for (Index j = 0; j < d; ++j) coef[j][t] = model.coef[(t * d) + j];
    coef[d][t] = model.intercept[t];
  }
  const std::vector<double> ones(d, 1.0);
  const std::vector<double> zeros(d);
  std::atomic<bool> finite{true};
  const RowParts parts(X.rows(), 64);
  job.expect_rows(X.rows());
  job.parallel_for(parts.count(), X.entries() * real(targets) / 4, [&](Index part) {
    const Panel block(d + 1, kernels::kBlockRows);
    std::fill_n(block[d], kernels::kBlockRows, 1.0);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      X.pack(row, count, ones.data(), zeros.data(), nullptr, block[0]);
      double* scores = out + (row * targets);
      kernels::active<kernels::PredictKernels>().multiply(
          {block[0], 1, kernels::kColumnStride, coef[0], coef.cols(), count, d + 1, targets},
          scores, targets);
      for (Index i = 0; i < count; ++i) {
        if (!std::isfinite(scores[i * targets])) finite = false;
      }
    });
  });
  if (!finite) require_finite("X", X, job, missing == Missing::drop);
}

}  // namespace

void require_model_fits(const LinearModel& model, const Design& X) {
  if (model.targets() == 0 || length(model.coef) != model.features() * model.targets()) {
    throw InputError(
        "the model must have an intercept, and equally many coefficients, for each target");
  }
  require_fitted_columns(X, model.features());
}

void predict(const LinearModel& model, const MatrixView& X, double* out, const RunOptions& options,
             Missing missing) {
  Job job(options);
  require_model_fits(model, X);
  const Index targets = model.targets();
  const auto scatter = [&](Index /*chunk*/, Index first, Index count, Index t,
                           const double* scores) {
    if (targets == 1) return;  // the scores are already in `out`
    for (Index i = 0; i < count; ++i) out[((first + i) * targets) + t] = scores[i];
  };
  const Design rows(X);
  if (rows.rows() >= kernels::kProductRows && !rows.is_sparse() &&
      switches::targets_without_packing.is_exceeded_by(targets)) {
    predict_by_blocks(model, rows, out, missing, job);
  } else {
    LinearPredictor(model, rows, missing).for_each(job, scatter, targets == 1 ? out : nullptr);
  }
  job.finish();
}

RegressionScore evaluate(const LinearModel& model, const MatrixView& X, const MatrixView& y,
                         const RunOptions& options) {
  Job job(options);
  require_test_data(model, X, y, model.targets());
  const std::vector<double> norms = residual_norms(model, X, y, [](Index t) { return t; }, job);
  RegressionScore score;
  for (Index t = 0; t < y.cols; ++t) {
    const double target_norm = centred_norm(y, t, job);
    score.mean_squared_error += square(norms[t] / std::sqrt(real(Design(X).rows() * y.cols)));
    const double r2 = target_norm > 0 ? 1 - square(norms[t] / target_norm) : r_squared(norms[t], 0);
    score.r2 += r2 / real(y.cols);
  }
  job.finish();
  return score;
}

std::vector<double> squared_error_curve(const LinearModel& steps, const MatrixView& X,
                                        const MatrixView& y, const RunOptions& options) {
  Job job(options);
  require_readable("y", y);
  require_test_data(steps, X, y, y.cols);
  if (steps.targets() % y.cols != 0)
    throw InputError("y must have a column for each target of a step");
  const std::vector<double> norms =
      residual_norms(steps, X, y, [&](Index t) { return t % y.cols; }, job);
  const double count = real(Design(X).rows() * y.cols);
  std::vector<double> curve(steps.targets() / y.cols);
  for (Index t = 0; t < steps.targets(); ++t)
    curve[t / y.cols] += square(norms[t] / std::sqrt(count));
  job.finish();
  return curve;
}

}  // namespace linregc
