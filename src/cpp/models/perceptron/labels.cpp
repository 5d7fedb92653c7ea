#include "models/perceptron/labels.hpp"

#include "data/checks.hpp"
#include "linregc/classifiers.hpp"
#include "linregc/predict.hpp"
#include "models/common/predict.hpp"

namespace linregc {

Labels::Labels(const Design& X, const Design& y, const std::array<double, 2>* known) {
  require_vector("y", y, X);
  if (known != nullptr) {
    classes = *known;
  } else {
    Index other = 0;
    while (other < y.rows() && y(other) == y(0)) ++other;
    require_finite_row("y", y, 0);
    if (other == y.rows()) throw InputError("y has only one class; a classifier needs exactly two");
    require_finite_row("y", y, other);
    classes = {std::min(y(0), y(other)), std::max(y(0), y(other))};
  }
  signs.resize(y.rows());
  const auto [negative, positive] = classes;
  std::array<double, kernels::kBlockRows> values;
  for (Index first = 0; first < y.rows(); first += kernels::kBlockRows) {
    const Index count = std::min(kernels::kBlockRows, y.rows() - first);
    y.read_column(first, count, 0, values.data());
    std::int8_t* sign = &signs[first];
    for (Index i = 0; i < count; ++i)
      sign[i] = static_cast<std::int8_t>((values[i] == positive ? 1 : 0) -
                                         (values[i] == negative ? 1 : 0));
  }
  const Index first_unknown = std::find(signs.begin(), signs.end(), 0) - signs.begin();
  if (first_unknown == y.rows()) return;
  require_finite_row("y", y, first_unknown);
  const std::string row = std::to_string(y.source_row(first_unknown));
  if (known != nullptr)
    throw InputError("y has a label at row " + row + " that is not one of the model's two classes");
  throw InputError("y has more than two classes (a third at row " + row +
                   "); a classifier needs exactly two");
}

std::vector<double> error_rates(const LinearModel& steps, const Design& X, const Labels& labels,
                                Job& job) {
  const std::vector<Index> counts = count_errors(
      steps, X, job,
      [&](Index row, Index /*step*/, double score) { return labels.is_wrong(row, score); });
  std::vector<double> rates(steps.targets());
  for (Index step = 0; step < steps.targets(); ++step)
    rates[step] = real(counts[step]) / real(X.rows());
  return rates;
}

void classify(const LinearModel& model, const std::array<double, 2>& classes, const MatrixView& X,
              double* out, const RunOptions& options) {
  predict(model, X, out, options);
  const Index count = Design(X).rows() * model.targets();
  for (Index i = 0; i < count; ++i) out[i] = classes[out[i] > 0 ? 1 : 0];
}

std::vector<double> misclassification_curve(const LinearModel& steps,
                                            const std::array<double, 2>& classes,
                                            const MatrixView& X, const MatrixView& y,
                                            const RunOptions& options) {
  Job job(options);
  require_some_rows(X);
  require_model_fits(steps, X);
  std::vector<double> rates = error_rates(steps, X, Labels(X, y, &classes), job);
  job.finish();
  return rates;
}

}  // namespace linregc
