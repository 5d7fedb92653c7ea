// The lasso: at one alpha, along a path, cross-validated, and from an accumulator.
#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

void set_net(NetOptions& options, const Options& given) {
  options.l1_ratio = given.real("l1_ratio");
  options.standardize = given.flag("standardize");
  options.positive = given.flag("positive");
}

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

LassoPathOptions path_options(const TrainingData& data, const Options& given, py::handle progress) {
  auto options = data.options<LassoPathOptions>(given, progress);
  set_net(options, given);
  data.set_folds(options, given);
  if (given.has("alphas")) options.alphas = to_vector(given.get("alphas"));
  if (given.has("n_alphas")) options.n_alphas = given.integer("n_alphas");
  if (given.has("smallest")) options.smallest = given.real("smallest");
  return options;
}

template <auto function>
py::dict fit_with(py::handle X, py::handle y, py::handle sample_weight, const Options& given,
                  py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const LassoPathOptions options = path_options(data, given, progress);
  return to_dict(without_gil([&] { return function(data.X.view, data.y.view, options); }));
}

py::dict cross_validate(py::handle X, py::handle y, py::handle sample_weight, const Options& given,
                        py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const LassoPathOptions options = path_options(data, given, progress);
  const LassoCvFit fit = without_gil([&] { return lasso_cv(data.X.view, data.y.view, options); });
  py::dict out = to_dict(fit);
  out["cv_error"] = per_target(fit.cv_error, false);
  out["cv_stderr"] = per_target(fit.cv_stderr, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
  out["best"] = fit.best;
  out["within_one_stderr"] = fit.within_one_stderr;
  return out;
}

py::dict from_state(py::handle state, const Options& given) {
  const std::vector<double> values = to_vector(state);
  const Accumulator accumulator =
      Accumulator::import_state(values.data(), static_cast<Index>(values.size()));
  LassoOptions options;
  set_run_options(options, given, Py_None);
  options.alpha = given.real("alpha");
  options.fit_intercept = given.flag("fit_intercept");
  set_net(options, given);
  return to_dict(without_gil([&] { return accumulator.lasso(options); }));
}

}  // namespace

void bind_lasso(py::module_& module) {
  module.def("lasso", &fit_with<lasso>);
  module.def("lasso_path", &fit_with<lasso_path>);
  module.def("lasso_cv", &cross_validate);
  module.def("lasso_of_state", &from_state);
}

}  // namespace linregc::bindings
