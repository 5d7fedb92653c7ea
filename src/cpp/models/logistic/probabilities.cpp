// What a fitted logistic model says of new rows.
#include "data/checks.hpp"
#include "kernels/softmax.hpp"
#include "likelihood/observations.hpp"
#include "linalg/panel.hpp"
#include "linregc/logistic.hpp"
#include "models/common/predict.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// An overflowed linear predictor is held to this, so that the difference of two is finite.
constexpr double kMaxPredictor = 1e300;

Index classes_of(const LinearModel& model) { return std::max<Index>(2, model.targets()); }

// Calls visit(row, count, probabilities) for each block. Returns the sums for the labels, if given.
template <class Visit>
kernels::ClassSums for_each_block(const LinearModel& model, const Design& X, const Design& y,
                                  Missing missing, Job& job, const Visit& visit) {
  const Index classes = classes_of(model);
  const RowParts parts(X.rows(), 64);
  std::vector<kernels::ClassSums> sums(parts.count());
  std::atomic<bool> finite{true};
  job.expect_rows(X.rows());
  job.parallel_for(
      parts.count(), (X.entries() + (5 * real(X.rows()))) * real(classes), [&](Index part) {
        const Panel work(classes + 3, kBlockRows, true);
        double* labels = work[classes];
        double* weights = work[classes + 1];
        parts.for_each_block(part, job, [&](Index row, Index count) {
          const Index padded = round_up(count, kernels::kRowGroup);
          std::fill_n(work[0], padded, 0.0);
          for (Index t = 0; t < model.targets(); ++t) {
            double* predictors = work[classes - model.targets() + t];
            if (X.multiply(row, count, model.coef.data() + (t * X.cols()), model.intercept[t],
                           predictors))
              continue;
            finite = false;
            for (Index i = 0; i < count; ++i)
              predictors[i] =
                  std::clamp(predictors[i], -kMaxPredictor, kMaxPredictor);  // NaN stays
          }
          if (y.given()) y.read_column(row, count, 0, labels);
          std::fill_n(weights, count, 1.0);
          std::fill(weights + count, weights + padded, 0.0);
          const kernels::ClassSums found = kernels::active<kernels::SoftmaxKernels>().softmax(
              work[0], classes, padded, labels, weights, work[classes + 2]);
          sums[part].loss += found.loss;
          sums[part].mistakes += found.mistakes;
          visit(row, count, work);
        });
      });
  if (!finite) require_finite("X", X, job, missing == Missing::drop);
  kernels::ClassSums total{};
  for (const kernels::ClassSums& part : sums) {
    total.loss += part.loss;
    total.mistakes += part.mistakes;
  }
  return total;
}

}  // namespace

void predict_probabilities(const LinearModel& model, const MatrixView& X, double* out,
                           const RunOptions& options, Missing missing) {
  Job job(options);
  require_model_fits(model, X);
  const Index classes = classes_of(model);
  for_each_block(model, X, {}, missing, job,
                 [&](Index row, Index count, const Panel& probabilities) {
                   for (Index c = 0; c < classes; ++c) {
                     for (Index i = 0; i < count; ++i)
                       out[((row + i) * classes) + c] = probabilities[c][i];
                   }
                 });
  job.finish();
}

ClassScore evaluate_classes(const LinearModel& model, const MatrixView& X, const MatrixView& y,
                            const RunOptions& options) {
  Job job(options);
  require_some_rows(X);
  require_model_fits(model, X);
  require_vector("y", y, X);
  const Dataset data(X, y, {});
  last_class(data, classes_of(model), job);
  const kernels::ClassSums sums =
      for_each_block(model, data.X, data.y, Missing::raise, job, [](Index, Index, const Panel&) {});
  job.finish();
  return {sums.loss / real(data.rows()), sums.mistakes / real(data.rows())};
}

}  // namespace linregc
