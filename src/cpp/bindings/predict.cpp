#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

py::array predictions(py::handle coef, py::handle intercept, py::handle X, py::handle threads) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const RunOptions options = interruptible(threads);
  py::array_t<double> values({features.view.rows, model.targets()});
  double* out = values.mutable_data();
  without_gil([&] { predict(model, features.view, out, options); });
  return std::move(values);
}

// Calls function(model, X, y, options).
template <class Function>
auto against(const Function& function, py::handle coef, py::handle intercept, py::handle X,
             py::handle y) {
  const LinearModel model = to_model(coef, intercept);
  const Borrowed features(X);
  const Borrowed targets(y);
  const RunOptions options = interruptible();
  return without_gil([&] { return function(model, features.view, targets.view, options); });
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
  py::array_t<double> values({features.view.rows, static_cast<Index>(uncertainty.scale.size())});
  double* out = values.mutable_data();
  without_gil([&] { prediction_stderr(uncertainty, features.view, weights.view, out, options); });
  return std::move(values);
}

}  // namespace

void bind_predict(py::module_& module) {
  module.def("predict", &predictions);
  module.def("prediction_stderr", &standard_errors);
  module.def("evaluate", [](py::handle coef, py::handle intercept, py::handle X, py::handle y) {
    const RegressionScore score = against(evaluate, coef, intercept, X, y);
    return py::make_tuple(score.mean_squared_error, score.r2);
  });
  module.def("squared_error_curve",
             [](py::handle coef, py::handle intercept, py::handle X, py::handle y) {
               return to_array(against(squared_error_curve, coef, intercept, X, y));
             });
}

}  // namespace linregc::bindings
