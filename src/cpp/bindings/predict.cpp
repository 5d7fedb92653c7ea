#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// `function` writes a column for each target, and at least `min_columns`.
template <auto function, Index min_columns>
py::array predictions(py::handle coef, py::handle intercept, py::handle X, const py::dict& given) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const auto options = interruptible_options<PredictOptions>(given);
  py::array_t<double> values(
      {features.view.rows - features.view.skipped_count, std::max(min_columns, model.targets())});
  double* out = values.mutable_data();
  without_gil([&] { function(model, features.view, out, options, options.missing); });
  return std::move(values);
}

std::vector<double> error_and_r2(const LinearModel& model, const MatrixView& X, const MatrixView& y,
                                 const RunOptions& options) {
  const RegressionScore score = evaluate(model, X, y, options);
  return {score.mean_squared_error, score.r2};
}

// Python hands over labels as their positions among the classes.
auto label_error_curve(const LinearModel& steps, const MatrixView& X, const MatrixView& y,
                       const RunOptions& options) {
  return misclassification_curve(steps, {0, 1}, X, y, options);
}

template <auto function>
auto evaluated(py::handle coef, py::handle intercept, py::handle X, py::handle y) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const Borrowed targets(y);
  const RunOptions options = interruptible();
  return without_gil([&] { return function(model, features.view, targets.view, options); });
}

// Binds function(model, X, y, options) as f(coef, intercept, X, y).
template <auto function>
py::array against(py::handle coef, py::handle intercept, py::handle X, py::handle y) {
  return to_array(evaluated<function>(coef, intercept, X, y));
}

py::tuple log_loss_and_error(py::handle coef, py::handle intercept, py::handle X, py::handle y) {
  const ClassScore score = evaluated<evaluate_classes>(coef, intercept, X, y);
  return py::make_tuple(score.log_loss, score.error);
}

}  // namespace

void bind_predict(py::module_& module) {
  define<PredictOptions>(module, "predict", &predictions<predict, 0>);
  define<PredictOptions>(module, "probabilities", &predictions<predict_probabilities, 2>);
  module.def("log_loss_and_error", &log_loss_and_error);
  module.def("error_and_r2", &against<error_and_r2>);
  module.def("squared_error_curve", &against<squared_error_curve>);
  module.def("misclassification_curve", &against<label_error_curve>);
}

}  // namespace linregc::bindings
