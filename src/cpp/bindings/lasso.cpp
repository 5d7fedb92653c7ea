// The lasso: at one alpha, along a path, cross-validated, and from an accumulator. Also ridge_cv
// with a family, whose result has the same form.
#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

void add_deviances(const py::dict& out, const Deviances& fit) {
  out["link"] = py::str(lists::kLinks.begin()[static_cast<int>(fit.link)]);
  out["deviance"] = per_target(fit.deviance, false);
  out["null_deviance"] = fit.null_deviance;
}

// The rows, with an offset and an exposure that may each be None.
struct FamilyData {
  FamilyData(py::handle X, py::handle y, py::handle sample_weight, const py::tuple& offsets)
      : rows{X, y, sample_weight}, offset(offsets[0]), exposure(offsets[1]) {}

  template <class Options>
  [[nodiscard]] Options options(const py::dict& given, py::handle progress) const {
    auto found = rows.options<Options>(given, progress);
    found.offset = offset.view;
    found.exposure = exposure.view;
    return found;
  }

  TrainingData rows;
  Borrowed offset, exposure;
};

// Each array has a first axis over the models.
py::dict to_dict(const LassoFit& fit) {
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, fit.targets(), false);
  out["intercept"] = per_target(fit.intercept, false);
  out["alphas"] = per_target(fit.alphas, false);
  out["in_sample_error"] = per_target(fit.in_sample_error, false);
  out["r2"] = per_target(fit.r2, false);
  out["n_samples"] = fit.n_samples;
  if (fit.deviance.empty()) return out;
  add_deviances(out, fit);
  add_warnings(out, fit);
  return out;
}

template <class Options, auto function>
py::dict fit_with(py::handle X, py::handle y, py::handle sample_weight, const py::tuple& offsets,
                  const py::dict& given, py::handle progress) {
  const FamilyData data(X, y, sample_weight, offsets);
  const auto options = data.options<Options>(given, progress);
  return to_dict(
      without_gil([&] { return function(data.rows.X.view, data.rows.y.view, options); }));
}

py::dict cross_validate(py::handle X, py::handle y, py::handle sample_weight,
                        const py::tuple& offsets, const py::dict& given, py::handle progress) {
  const FamilyData data(X, y, sample_weight, offsets);
  const auto options = data.options<LassoPathOptions>(given, progress);
  const LassoCvFit fit =
      without_gil([&] { return lasso_cv(data.rows.X.view, data.rows.y.view, options); });
  py::dict out = to_dict(fit);
  out["cv_error"] = per_target(fit.cv_error, false);
  out["cv_stderr"] = per_target(fit.cv_stderr, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
  out["best"] = fit.best;
  out["within_one_stderr"] = fit.within_one_stderr;
  return out;
}

struct FamilyRidgeOptions : RidgeCvOptions {
  std::optional<std::vector<double>> alphas;
};

template <class Visit>
void for_each_option(FamilyRidgeOptions& options, const Visit& visit) {
  lists::for_each_option(static_cast<RidgeCvOptions&>(options), visit);
  LINREGC_OPTION(alphas);
}

// As a path of the one best alpha, with the errors of all that were `tried`.
py::dict ridge_with_family(py::handle X, py::handle y, py::handle sample_weight,
                           const py::tuple& offsets, const py::dict& given, py::handle progress) {
  const FamilyData data(X, y, sample_weight, offsets);
  const auto options = data.options<FamilyRidgeOptions>(given, progress);
  const MatrixView& features = data.rows.X.view;
  const RidgeCvFit fit = without_gil([&] {
    return options.alphas ? ridge_cv(features, data.rows.y.view, *options.alphas, options)
                          : ridge_cv_on_grid(features, data.rows.y.view, options);
  });
  py::dict out = to_dict({fit, fit, fit, {fit.alpha}, fit.in_sample_error, fit.r2, fit.n_samples});
  out["tried"] = per_target(fit.alphas, false);
  out["cv_error"] = per_target(fit.cv_error, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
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
  define<FamilyRidgeOptions>(module, "family_ridge_cv", &ridge_with_family);
  define<LassoOptions>(module, "lasso_of_state", &from_state);
}

}  // namespace linregc::bindings
