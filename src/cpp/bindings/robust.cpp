// Quantile regression, and Huber's.
#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

// The attributes of a Python RobustFit.
template <class Fit>
py::dict robust_attributes(Fit& fit, double alpha, bool fit_intercept) {
  static ResultKeys keys;
  ResultWriter writer(keys);
  set_estimates(writer, fit, {/*targets=*/true, /*columns_of_y=*/true}, /*roots=*/1,
                fit.features() + 1);
  writer.set("alpha", py::float_(alpha));
  writer.set("fit_intercept", py::bool_(fit_intercept));
  writer.set("in_sample_error", py::float_(fit.in_sample_error));
  writer.set("n_iterations", py::int_(fit.n_iterations));
  writer.set("converged", py::bool_(fit.converged));
  writer.set("_scale", py::float_(fit.uncertainty.scale[0]));
  py::dict out = writer.finish();
  add_warnings(out, fit);
  return out;
}

py::dict fit_quantile(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                      py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<QuantileOptions>(given, progress);
  QuantileFit fit = without_gil([&] { return quantile(data.X.view, data.y.view, options); });
  py::dict out = robust_attributes(fit, 0, options.fit_intercept);
  out["q"] = options.q;
  out["l1"] = options.l1;
  out["bandwidth"] = fit.bandwidth;
  return out;
}

py::dict fit_huber(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                   py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<HuberOptions>(given, progress);
  HuberFit fit = without_gil([&] { return huber(data.X.view, data.y.view, options); });
  py::dict out = robust_attributes(fit, options.alpha, options.fit_intercept);
  out["epsilon"] = options.epsilon;
  out["scale"] = fit.scale;
  return out;
}

}  // namespace

void bind_robust(py::module_& module) {
  define<QuantileOptions>(module, "quantile", &fit_quantile);
  define<HuberOptions>(module, "huber", &fit_huber);
}

}  // namespace linregc::bindings
