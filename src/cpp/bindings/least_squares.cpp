// Least squares: in one call, cross-validated, and from an accumulator.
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

// The attributes of a Python LeastSquaresFit.
py::dict to_dict(LeastSquaresFit& fit, double alpha, bool fit_intercept, bool flat) {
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
      Attribute{"base_columns", py::tuple(py::cast(fit.base_columns))},
      Attribute{"alpha", py::cast(alpha)},
      Attribute{"fit_intercept", py::cast(fit_intercept)},
      Attribute{"sigma", per_target(uncertainty.sigma, flat)},
      Attribute{"_centre", frozen_array(uncertainty.centre, {d})},
      Attribute{"_root", handed_over(fit.uncertainty.root, {roots, height, d + 1})},
      Attribute{"_scale", per_target(uncertainty.scale, flat)},
      Attribute{"has_constant", py::cast(fit.has_constant)},
      Attribute{"_constraints", rows_or_none(uncertainty.constraints, d + 2)},
      Attribute{"_resolution", rows_or_none(uncertainty.resolution, d + 1)},
      Attribute{"f_statistic", per_target(fit.f_statistic, flat)},
      Attribute{"log_likelihood", per_target(fit.log_likelihood, flat)},
      Attribute{"vif", frozen_array(fit.vif, {d})},
      Attribute{"n_clusters", py::tuple(py::cast(fit.clusters))},
      Attribute{"_negative_rows", py::cast(uncertainty.negative_rows)},
      Attribute{"lags", py::cast(fit.lags)},
      Attribute{"iterations", py::cast(fit.iterations)},
      Attribute{"feature_names", py::none()},  // Python fills in the rest
      Attribute{"n_dropped", py::none()},
      Attribute{"_schema", py::none()},
      Attribute{"target_names", py::none()},
      Attribute{"covariance", py::none()},
      Attribute{"positive", py::bool_(false)},
  };
  // Copying a blank dict saves making its keys and growing it, which a small fit would notice.
  static std::array<py::handle, std::tuple_size_v<decltype(values)>> keys;
  static py::handle blank;
  if (!blank) {
    py::dict all;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i] = py::str(values[i].first).release();
      all[keys[i]] = py::none();
    }
    blank = all.release();
  }
  auto out = py::reinterpret_steal<py::dict>(PyDict_Copy(blank.ptr()));
  if (!out) throw py::error_already_set();
  for (std::size_t i = 0; i < keys.size(); ++i) out[keys[i]] = values[i].second;
  if (!fit.state.empty()) out["state"] = to_array(fit.state);
  if (!fit.effects.empty()) {
    py::list effects;
    for (const Effects& each : fit.effects)
      effects.append(py::make_tuple(to_array(each.rows), per_coefficient(each.values, k, flat)));
    out["effects"] = effects;
    out["r2_within"] = mean(fit.r2_within);
  }
  for (const Warning& each : fit.warnings)
    out[each.kind == WarningKind::accuracy ? "accuracy_warning" : "warning"] = each.message;
  return out;
}

py::dict fit_least_squares(py::handle X, py::handle y, py::handle sample_weight,
                           const py::dict& given, py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<LeastSquaresOptions>(given, progress);
  LeastSquaresFit fit =
      without_gil([&] { return least_squares(data.X.view, data.y.view, options); });
  const bool has_intercept = options.fit_intercept && options.absorb.empty();
  return to_dict(fit, options.alpha, has_intercept, data.y.flat);
}

struct SolveStateOptions : SolveOptions {
  bool flat = false;  // y had one dimension
};

template <class Visit>
void for_each_option(SolveStateOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION(flat);
}

// `columns` is a table of no rows, for its names.
py::dict solve_state(py::handle state, py::handle columns, const py::dict& given,
                     py::handle progress) {
  const Accumulator accumulator = to_accumulator(state);
  const Borrowed named(columns);
  auto options = interruptible_options<SolveStateOptions>(given, progress);
  if (named.view.cols == accumulator.features()) options.names = named.view.names;
  LeastSquaresFit fit = without_gil([&] { return accumulator.solve(options); });
  return to_dict(fit, options.alpha, options.fit_intercept, options.flat);
}

struct RidgeGridOptions : RidgeCvOptions {
  std::optional<std::vector<double>> alphas;  // without them, the core chooses a grid
};

template <class Visit>
void for_each_option(RidgeGridOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION(alphas);
}

py::dict fit_ridge_cv(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                      py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<RidgeGridOptions>(given, progress);
  RidgeCvFit fit = without_gil([&] {
    return options.alphas ? ridge_cv(data.X.view, data.y.view, *options.alphas, options)
                          : ridge_cv_on_grid(data.X.view, data.y.view, options);
  });
  py::dict out = to_dict(fit, fit.alpha, options.fit_intercept, data.y.flat);
  out["alphas"] = per_target(fit.alphas, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
  out["cv_error"] = per_target(fit.cv_error, false);
  return out;
}

}  // namespace

void bind_least_squares(py::module_& module) {
  define<LeastSquaresOptions>(module, "least_squares", &fit_least_squares);
  define<SolveStateOptions>(module, "solve_state", &solve_state);
  define<RidgeGridOptions>(module, "ridge_cv", &fit_ridge_cv);
}

}  // namespace linregc::bindings
