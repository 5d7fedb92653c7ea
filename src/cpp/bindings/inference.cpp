// What follows from a fit's uncertainty, which Python holds as the fit's attributes.
#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

Uncertainty to_uncertainty(py::handle fit) {
  const auto numbers = [&](const char* name) {
    const py::object values = fit.attr(name);
    return values.is_none() ? std::vector<double>() : to_vector(values);
  };
  Uncertainty uncertainty;
  uncertainty.centre = numbers("_centre");
  uncertainty.root = numbers("_root");
  uncertainty.scale = numbers("_scale");
  uncertainty.sigma = py::hasattr(fit, "sigma") ? numbers("sigma") : uncertainty.scale;
  uncertainty.shared_root = py::len(fit.attr("_root")) == 1;
  uncertainty.negative_rows = fit.attr("_negative_rows").cast<Index>();
  uncertainty.own = numbers("_own");
  uncertainty.lacks_own_pairs =
      !uncertainty.own.empty() && fit.attr("_has_correlated_rows").cast<bool>();
  uncertainty.constraints = numbers("_constraints");
  uncertainty.resolution = numbers("_resolution");
  return uncertainty;
}

// `write` gives a standard error for each row of X and each target.
template <class Write>
py::array standard_errors(py::handle fit, py::handle X, const Write& write) {
  const Uncertainty uncertainty = to_uncertainty(fit);
  const Borrowed features(X);
  const RunOptions options = interruptible();
  const Index rows = features.view.rows - features.view.skipped_count;
  py::array_t<double> values({rows, static_cast<Index>(uncertainty.scale.size())});
  double* out = values.mutable_data();
  without_gil([&] { write(uncertainty, features.view, out, options); });
  return std::move(values);
}

py::array errors_of_predictions(py::handle fit, py::handle X, py::handle weight) {
  const Borrowed weights(weight);
  const auto write = [&](const Uncertainty& uncertainty, const MatrixView& rows, double* out,
                         const RunOptions& options) {
    prediction_stderr(uncertainty, rows, weights.view, out, options);
  };
  return standard_errors(fit, X, write);
}

py::array errors_of_contrasts(py::handle fit, py::handle X) {
  return standard_errors(fit, X, contrast_stderr);
}

// Binds a function of the uncertainty and a target as one that gives a list over the targets.
template <class Function>
py::list for_each_target(py::handle fit, const Function& function) {
  const Uncertainty uncertainty = to_uncertainty(fit);
  const RunOptions options = interruptible();
  py::list results;
  for (Index t = 0; t < static_cast<Index>(uncertainty.scale.size()); ++t)
    results.append(to_array(without_gil([&] { return function(uncertainty, t, options); })));
  return results;
}

py::list covariances(py::handle fit) { return for_each_target(fit, parameter_covariance); }

py::list wald_statistics(py::handle fit, py::handle R, py::handle differences) {
  const Borrowed rows(R);
  const std::vector<double> all = to_vector(differences);
  return for_each_target(
      fit, [&](const Uncertainty& uncertainty, Index t, const RunOptions& options) {
        const auto count = static_cast<Index>(all.size() / uncertainty.scale.size());
        const std::vector<double> own(all.begin() + (t * count), all.begin() + ((t + 1) * count));
        return std::vector{wald_statistic(uncertainty, rows.view, own, t, options)};
      });
}

struct InfluenceOptions : RegressionOptions {
  WeightKind weight_kind = WeightKind::relative;
};

template <class Visit>
void for_each_option(InfluenceOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  LINREGC_OPTION_AS(weight_kind, lists::Choices{lists::kWeightKinds});
}

py::dict row_influence(py::handle X, py::handle y, py::handle sample_weight,
                       const py::dict& given) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<InfluenceOptions>(given);
  const Influence found = without_gil(
      [&] { return influence(data.X.view, data.y.view, options, options.weight_kind); });
  py::dict out;
  out["coef"] = to_array(found.model.coef);
  out["residual"] = to_array(found.residual);
  out["leverage"] = to_array(found.leverage);
  out["studentized"] = to_array(found.studentized);
  out["cooks_distance"] = to_array(found.cooks_distance);
  return out;
}

}  // namespace

void bind_inference(py::module_& module) {
  module.def("prediction_stderr", &errors_of_predictions);
  module.def("contrast_stderr", &errors_of_contrasts);
  module.def("parameter_covariances", &covariances);
  module.def("wald_statistics", &wald_statistics);
  define<InfluenceOptions>(module, "influence", &row_influence);
}

}  // namespace linregc::bindings
