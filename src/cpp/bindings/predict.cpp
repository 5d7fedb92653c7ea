#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

py::array predictions(py::handle coef, py::handle intercept, py::handle X, const Options& given) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const RunOptions options = interruptible(py::none(), given.threads());
  const auto missing = static_cast<Missing>(given.choice("missing", {"raise", "nan"}));
  py::array_t<double> values({features.view.rows, model.targets()});
  double* out = values.mutable_data();
  without_gil([&] { predict(model, features.view, out, options, missing); });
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

// Binds function(model, X, y, options) as f(coef, intercept, X, y).
template <auto function>
py::array against(py::handle coef, py::handle intercept, py::handle X, py::handle y) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const Borrowed targets(y);
  const RunOptions options = interruptible();
  return to_array(
      without_gil([&] { return function(model, features.view, targets.view, options); }));
}

py::array standard_errors(py::handle centre, const py::array& root, py::handle scale,
                          py::handle sigma, py::handle constraints, py::handle X,
                          py::handle weight) {
  const Uncertainty uncertainty{
      to_vector(centre),  to_vector(root),
      to_vector(scale),   to_vector(sigma),
      root.shape(0) == 1, constraints.is_none() ? std::vector<double>() : to_vector(constraints)};
  const Borrowed features(X);
  const Borrowed weights(weight);
  const RunOptions options = interruptible();
  const Index rows = features.view.rows - features.view.skipped_count;
  py::array_t<double> values({rows, static_cast<Index>(uncertainty.scale.size())});
  double* out = values.mutable_data();
  without_gil([&] { prediction_stderr(uncertainty, features.view, weights.view, out, options); });
  return std::move(values);
}

}  // namespace

void bind_predict(py::module_& module) {
  module.def("predict", &predictions);
  module.def("prediction_stderr", &standard_errors);
  module.def("error_and_r2", &against<error_and_r2>);
  module.def("squared_error_curve", &against<squared_error_curve>);
  module.def("misclassification_curve", &against<label_error_curve>);
}

}  // namespace linregc::bindings
