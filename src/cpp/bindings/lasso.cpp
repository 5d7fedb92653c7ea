// The lasso: at one alpha, along a path, cross-validated, and from an accumulator.
#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// Each array has a first axis over the models.
py::dict to_dict(const LassoFit& fit) {
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, fit.targets(), false);
  out["intercept"] = per_target(fit.intercept, false);
  out["alphas"] = per_target(fit.alphas, false);
  out["in_sample_error"] = per_target(fit.in_sample_error, false);
  out["r2"] = per_target(fit.r2, false);
  out["n_samples"] = fit.n_samples;
  return out;
}

template <class Options, auto function>
py::dict fit_with(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                  py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<Options>(given, progress);
  return to_dict(without_gil([&] { return function(data.X.view, data.y.view, options); }));
}

py::dict cross_validate(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                        py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<LassoPathOptions>(given, progress);
  const LassoCvFit fit = without_gil([&] { return lasso_cv(data.X.view, data.y.view, options); });
  py::dict out = to_dict(fit);
  out["cv_error"] = per_target(fit.cv_error, false);
  out["cv_stderr"] = per_target(fit.cv_stderr, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
  out["best"] = fit.best;
  out["within_one_stderr"] = fit.within_one_stderr;
  return out;
}

py::dict from_state(py::handle state, const py::dict& given) {
  const Accumulator accumulator = to_accumulator(state);
  const auto options = interruptible_options<LassoOptions>(given);
  return to_dict(without_gil([&] { return accumulator.lasso(options); }));
}

}  // namespace

void bind_lasso(py::module_& module) {
  define<LassoOptions>(module, "lasso", &fit_with<LassoOptions, lasso>);
  define<LassoPathOptions>(module, "lasso_path", &fit_with<LassoPathOptions, lasso_path>);
  define<LassoPathOptions>(module, "lasso_cv", &cross_validate);
  define<LassoOptions>(module, "lasso_of_state", &from_state);
}

}  // namespace linregc::bindings
