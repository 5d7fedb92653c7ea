// Least squares: in one call, cross-validated, and from an accumulator.
#include "bindings/in_parts.hpp"
#include "models/least_squares/elsewhere.hpp"

namespace linregc::bindings {
namespace {

double mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value / static_cast<double>(values.size());
  return sum;
}

py::dict fit_least_squares(py::handle X, py::handle y, py::handle sample_weight,
                           const py::dict& given, py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<LeastSquaresOptions>(given, progress);
  LeastSquaresFit fit =
      without_gil([&] { return least_squares(data.X.view, data.y.view, options); });
  const bool has_intercept = options.fit_intercept && options.absorb.empty();
  return least_squares_attributes(fit, options.alpha, has_intercept, options.positive, data.y.flat);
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
  return least_squares_attributes(fit, options.alpha, options.fit_intercept, options.positive,
                                  options.flat);
}

py::dict fit_least_squares_in_parts(py::handle parts, bool flat, const py::dict& given) {
  const Source source(parts);
  const auto options = source.options<LeastSquaresOptions>(given);
  LeastSquaresFit fit =
      least_squares_elsewhere(source.state, source.rows, source.columns.view.names, options);
  return least_squares_attributes(fit, options.alpha, options.fit_intercept, options.positive,
                                  flat);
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
  py::dict out = least_squares_attributes(fit, fit.alpha, options.fit_intercept, /*positive=*/false,
                                          data.y.flat);
  out["alphas"] = per_target(fit.alphas, false);
  if (options.keep_residuals) out["left_out_residuals"] = per_target(fit.left_out_residuals, false);
  if (options.keep_target_errors) out["target_errors"] = per_target(fit.target_errors, false);
  if (options.keep_fold_errors) out["fold_errors"] = per_target(fit.fold_errors, false);
  out["cv_error"] = per_target(fit.cv_error, false);
  return out;
}

}  // namespace

py::dict least_squares_attributes(LeastSquaresFit& fit, double alpha, bool fit_intercept,
                                  bool positive, bool flat) {
  const Index k = fit.targets();
  const Index d = fit.features();
  const Uncertainty& uncertainty = fit.uncertainty;
  const Index roots = uncertainty.shared_root ? 1 : k;
  static ResultKeys keys;
  ResultWriter writer(keys);
  set_estimates(writer, fit, {flat, flat}, roots, d + 1);
  writer.set("alpha", py::float_(alpha));
  writer.set("fit_intercept", py::bool_(fit_intercept));
  writer.set("in_sample_error", py::float_(mean(fit.in_sample_error)));
  writer.set("r2", py::float_(mean(fit.r2)));
  writer.set("has_constant", py::bool_(fit.has_constant));
  writer.set("rank", py::int_(fit.rank));
  writer.set("condition", py::float_(fit.condition));
  writer.set("base_columns", to_tuple(fit.base_columns));
  writer.set("f_statistic", per_target(fit.f_statistic, flat));
  writer.set("vif", frozen_array(fit.vif, {d}));
  writer.set("iterations", py::int_(fit.iterations));
  writer.set("sigma", per_target(uncertainty.sigma, flat));
  writer.set("_centre", frozen_array(uncertainty.centre, {d}));
  writer.set("_scale", per_target(uncertainty.scale, flat));
  writer.set("_constraints", rows_or_none(uncertainty.constraints, d + 2));
  writer.set("_resolution", rows_or_none(uncertainty.resolution, d + 1));
  writer.set("positive", py::bool_(positive));
  // Python fills these in. With their keys in place, the dict does not have to grow.
  for (const char* name : {"feature_names", "target_names", "n_dropped", "_schema"})
    writer.set(name, py::none());
  py::dict out = writer.finish();

  if (!fit.state.empty()) out["state"] = to_array(fit.state);
  if (!fit.effects.empty()) {
    add_effects(out, fit.effects, fit.separate_parts, k, flat);
    out["r2_within"] = mean(fit.r2_within);
  }
  add_warnings(out, fit);
  return out;
}

void bind_least_squares(py::module_& module) {
  define<LeastSquaresOptions>(module, "least_squares", &fit_least_squares);
  define<SolveStateOptions>(module, "solve_state", &solve_state);
  define<LeastSquaresOptions>(module, "least_squares_in_parts", &fit_least_squares_in_parts);
  define<RidgeGridOptions>(module, "ridge_cv", &fit_ridge_cv);
}

}  // namespace linregc::bindings
