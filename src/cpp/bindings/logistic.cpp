// Logistic regression: in one call, and over partitions.
#include "bindings/history.hpp"
#include "bindings/in_parts.hpp"
#include "models/logistic/elsewhere.hpp"
#include "models/logistic/profile.hpp"

namespace linregc::bindings {
namespace {

// The attributes of a Python LogisticFit.
py::dict to_dict(LogisticFit& fit, const LogisticOptions& options) {
  // One root serves all the targets, with columns for each one's intercept and coefficients.
  const Index width = fit.targets() * (fit.features() + 1);
  static ResultKeys keys;
  ResultWriter writer(keys);
  set_estimates(writer, fit, {fit.targets() == 1, /*columns_of_y=*/true}, /*roots=*/1, width);
  writer.set("alpha", py::float_(options.alpha));
  writer.set("fit_intercept", py::bool_(options.fit_intercept && options.absorb.empty()));
  writer.set("in_sample_error", py::float_(fit.in_sample_error));
  writer.set("null_log_likelihood", py::float_(fit.null_log_likelihood));
  set_likelihood(writer, fit);
  writer.set("_weight", py::float_(fit.weight));
  writer.set("_profile_statistics", options.firth
                                        ? py::object(frozen_array(fit.profile_statistics, {width}))
                                        : py::none());
  writer.set("_profile", rows_or_none(fit.profile, kProfileWidth));
  const py::object history = history_or_none(fit.history, fit.targets(), fit.targets() == 1);
  if (!history.is_none())
    history["log_loss"] = handed_over(fit.step_log_loss, {length(fit.step_log_loss)});
  writer.set("history", history);
  py::dict out = writer.finish();
  add_absorbed(out, fit);
  add_warnings(out, fit);
  return out;
}

py::dict fit_logistic(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                      py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<LogisticOptions>(given, progress);
  LogisticFit fit = without_gil([&] { return logistic(data.X.view, data.y.view, options); });
  return to_dict(fit, options);
}

// The intercept's limits, and then each coefficient's.
py::array intervals_of(py::handle fitted, double level) {
  LogisticFit fit;
  fit.coef = to_vector(fitted.attr("coef"));
  fit.coef_stderr = to_vector(fitted.attr("stderr"));
  fit.intercept = {fitted.attr("intercept").cast<double>()};
  fit.intercept_stderr = {fitted.attr("intercept_stderr").cast<double>()};
  fit.profile_statistics = to_vector(fitted.attr("_profile_statistics"));
  if (!fitted.attr("_profile").is_none()) fit.profile = to_vector(fitted.attr("_profile"));
  return to_array(profile_intervals(fit, level));
}

struct LogisticInPartsOptions : LogisticOptions {
  Index classes = 0;
};

template <class Visit>
void for_each_option(LogisticInPartsOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION(classes);
}

py::dict fit_in_parts(py::handle parts, const py::dict& given) {
  const Source source(parts);
  const auto options = source.options<LogisticInPartsOptions>(given);
  LogisticFit fit = logistic_elsewhere(source.state, options.classes, source.rows,
                                       source.columns.view.names, options);
  return to_dict(fit, options);
}

}  // namespace

void bind_logistic(py::module_& module) {
  define<LogisticOptions>(module, "logistic", &fit_logistic);
  define<LogisticInPartsOptions>(module, "logistic_in_parts", &fit_in_parts);
  module.def("profile_intervals", &intervals_of);
}

}  // namespace linregc::bindings
