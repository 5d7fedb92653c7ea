#include <array>

#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

using Attribute = std::pair<const char*, py::object>;

double mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value / static_cast<double>(values.size());
  return sum;
}

py::object rows_or_none(const std::vector<double>& values, Index width) {
  if (values.empty()) return py::none();
  return frozen_array(values, {static_cast<Index>(values.size()) / width, width});
}

py::dict fit(py::handle X, py::handle y, py::handle sample_weight, py::handle alpha,
             py::handle fit_intercept, py::handle covariance, bool keep_state, py::handle threads,
             py::handle progress) {
  const Borrowed features(X);
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  LeastSquaresOptions options;
  set_regression_options(options, weights, alpha, fit_intercept);
  options.covariance = static_cast<Covariance>(
      choice_option("covariance", covariance, {"classical", "hc0", "hc1", "hc2", "hc3"}));
  options.keep_state = keep_state;
  set_run_options(options, threads, progress);
  return to_dict(without_gil([&] { return least_squares(features.view, targets.view, options); }),
                 options.alpha, options.fit_intercept, targets.flat);
}

}  // namespace

py::dict to_dict(const LeastSquaresFit& fit, double alpha, bool fit_intercept, bool flat) {
  const Index k = fit.targets();
  const Index d = fit.features();
  const Uncertainty& uncertainty = fit.uncertainty;
  const Index roots = uncertainty.shared_root ? 1 : k;
  const auto height = static_cast<Index>(uncertainty.root.size()) / (roots * (d + 1));
  const std::array values{
      Attribute{"coef", per_coefficient(fit.coef, k, flat)},
      Attribute{"intercept", per_target(fit.intercept, flat)},
      Attribute{"in_sample_error", py::cast(mean(fit.in_sample_error))},
      Attribute{"n_samples", py::cast(fit.n_samples)},
      Attribute{"stderr", per_coefficient(fit.coef_stderr, k, flat)},
      Attribute{"intercept_stderr", per_target(fit.intercept_stderr, flat)},
      Attribute{"r2", py::cast(mean(fit.r2))},
      Attribute{"rank", py::cast(fit.rank)},
      Attribute{"degrees_of_freedom", py::cast(fit.degrees_of_freedom)},
      Attribute{"condition", py::cast(fit.condition)},
      Attribute{"dependent_columns", py::tuple(py::cast(fit.dependent_columns))},
      Attribute{"alpha", py::cast(alpha)},
      Attribute{"fit_intercept", py::cast(fit_intercept)},
      Attribute{"sigma", per_target(uncertainty.sigma, flat)},
      Attribute{"_centre", frozen_array(uncertainty.centre, {d})},
      Attribute{"_root", frozen_array(uncertainty.root, {roots, height, d + 1})},
      Attribute{"_scale", per_target(uncertainty.scale, flat)},
      Attribute{"has_constant", py::cast(fit.has_constant)},
      Attribute{"_constraints", rows_or_none(uncertainty.constraints, d + 2)},
      Attribute{"_resolution", rows_or_none(uncertainty.resolution, d + 1)},
  };
  // Making and hashing the keys each time would be a tenth of a small fit.
  static std::array<PyObject*, std::tuple_size_v<decltype(values)>> keys{};
  py::dict out;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (keys[i] == nullptr) keys[i] = py::str(values[i].first).release().ptr();
    out[py::handle(keys[i])] = values[i].second;
  }
  if (!fit.state.empty()) out["state"] = to_array(fit.state);
  set_warning(out, fit.warning);
  if (!fit.accuracy_warning.empty()) out["accuracy_warning"] = fit.accuracy_warning;
  return out;
}

void bind_least_squares(py::module_& module) { module.def("least_squares", &fit); }

}  // namespace linregc::bindings
