// Logistic regression: in one call, and over partitions.
#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// The attributes of a Python LogisticFit.
py::dict to_dict(LogisticFit& fit, const LogisticOptions& options) {
  const Index k = fit.targets();
  const bool flat = k == 1;
  const Index width = k * (fit.features() + 1);
  const Index height = static_cast<Index>(fit.uncertainty.root.size()) / width;
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, k, flat);
  out["intercept"] = per_target(fit.intercept, flat);
  out["stderr"] = per_coefficient(fit.coef_stderr, k, flat);
  out["intercept_stderr"] = per_target(fit.intercept_stderr, flat);
  out["_root"] = handed_over(fit.uncertainty.root, std::array<py::ssize_t, 3>{1, height, width});
  out["_negative_rows"] = fit.uncertainty.negative_rows;
  out["log_likelihood"] = fit.log_likelihood[0];
  out["null_log_likelihood"] = fit.null_log_likelihood;
  out["_weight"] = fit.weight;
  out["in_sample_error"] = fit.in_sample_error;
  out["n_samples"] = fit.n_samples;
  out["n_parameters"] = fit.parameters;
  out["n_iterations"] = fit.n_iterations;
  out["converged"] = fit.converged;
  out["separated"] = fit.separated;
  out["dependent_columns"] = py::tuple(py::cast(fit.dependent_columns));
  out["separating_columns"] = py::tuple(py::cast(fit.separating_columns));
  out["n_clusters"] = py::tuple(py::cast(fit.clusters));
  out["lags"] = fit.lags;
  out["alpha"] = options.alpha;
  out["fit_intercept"] = options.fit_intercept;
  for (const Warning& each : fit.warnings)
    out[each.kind == WarningKind::rank ? "rank_warning" : "warning"] = each.message;
  return out;
}

py::dict fit_logistic(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                      py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<LogisticOptions>(given, progress);
  LogisticFit fit = without_gil([&] { return logistic(data.X.view, data.y.view, options); });
  return to_dict(fit, options);
}

struct LogisticInPartsOptions : LogisticOptions {
  Index classes = 0;
};

template <class Visit>
void for_each_option(LogisticInPartsOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION(classes);
}

// It keeps the GIL, since nearly all its time goes to `ask`.
py::dict fit_in_parts(py::handle state, py::handle columns, py::handle ask, const py::dict& given) {
  const Borrowed names(columns);
  const auto options = read_options<LogisticInPartsOptions>(given);
  const auto ask_python = [&](const std::vector<double>& request) {
    std::vector<std::vector<double>> answers;
    for (const py::handle answer : ask(to_array(request))) answers.push_back(to_vector(answer));
    return answers;
  };
  LogisticFit fit =
      logistic_in_parts(to_vector(state), options.classes, ask_python, names.view.names, options);
  return to_dict(fit, options);
}

py::array pass_over(py::handle X, py::handle y, py::handle sample_weight, py::handle request,
                    const py::dict& given) {
  const TrainingData data{X, y, sample_weight};
  const std::vector<double> wanted = to_vector(request);
  const auto options = interruptible_options<RunOptions>(given);
  return to_array(without_gil(
      [&] { return logistic_pass(data.X.view, data.y.view, data.weights.view, wanted, options); }));
}

}  // namespace

void bind_logistic(py::module_& module) {
  define<LogisticOptions>(module, "logistic", &fit_logistic);
  define<LogisticInPartsOptions>(module, "logistic_in_parts", &fit_in_parts);
  define<RunOptions>(module, "logistic_pass", &pass_over);
}

}  // namespace linregc::bindings
