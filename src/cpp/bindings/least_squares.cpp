#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

double mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value / static_cast<double>(values.size());
  return sum;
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
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, k, flat);
  out["intercept"] = per_target(fit.intercept, flat);
  out["in_sample_error"] = mean(fit.in_sample_error);
  out["n_samples"] = fit.n_samples;
  out["stderr"] = per_coefficient(fit.coef_stderr, k, flat);
  out["intercept_stderr"] = per_target(fit.intercept_stderr, flat);
  out["r2"] = mean(fit.r2);
  out["rank"] = fit.rank;
  out["degrees_of_freedom"] = fit.degrees_of_freedom;
  out["condition"] = fit.condition;
  out["dependent_columns"] = py::tuple(py::cast(fit.dependent_columns));
  out["alpha"] = alpha;
  out["fit_intercept"] = fit_intercept;
  out["sigma"] = per_target(uncertainty.sigma, flat);
  out["_centre"] = frozen_array(uncertainty.centre, {d});
  out["_root"] = frozen_array(uncertainty.root, {roots, height, d + 1});
  out["_scale"] = per_target(uncertainty.scale, flat);
  if (!fit.state.empty()) out["state"] = to_array(fit.state);
  set_warning(out, fit.warning);
  if (!fit.accuracy_warning.empty()) out["accuracy_warning"] = fit.accuracy_warning;
  return out;
}

void bind_least_squares(py::module_& module) { module.def("least_squares", &fit); }

}  // namespace linregc::bindings
