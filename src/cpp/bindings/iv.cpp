// Instrumental variables.
#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

py::dict fit_iv(py::handle X, py::handle y, py::handle sample_weight, py::handle endogenous,
                py::handle instruments, const py::dict& given, py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const Borrowed of_endogenous(endogenous);
  const Borrowed of_instruments(instruments);
  const auto options = data.options<IvOptions>(given, progress);
  IvFit fit = without_gil([&] {
    return iv(data.X.view, data.y.view, of_endogenous.view, of_instruments.view, options);
  });
  const bool has_intercept = options.fit_intercept && options.absorb.empty();
  py::dict out = least_squares_attributes(fit, 0, has_intercept, /*positive=*/false, /*flat=*/true);
  const ReducedForm& form = fit.reduced_form;
  out["n_instruments"] = fit.instruments;
  out["first_stage_f"] = frozen_array(fit.first_stage_f, {fit.endogenous});
  out["conditional_f"] = frozen_array(fit.conditional_f, {fit.endogenous});
  out["_overidentification"] = fit.overidentification;
  out["_reduced_coef"] = per_target(form.coef, false);
  out["_reduced_covariance"] = per_target(form.covariance, false);
  out["_reduced_freedom"] = form.freedom;
  out["_reduced_unit"] = form.unit;
  return out;
}

py::list anderson_rubin_set(py::handle fit, double level) {
  const ReducedForm form{
      to_vector(fit.attr("_reduced_coef")), to_vector(fit.attr("_reduced_covariance")),
      fit.attr("_reduced_freedom").cast<double>(), to_vector(fit.attr("coef")).back(),
      fit.attr("_reduced_unit").cast<double>()};
  const RunOptions options = interruptible();
  py::list pairs;
  for (const auto [low, high] : without_gil([&] { return anderson_rubin(form, level, options); }))
    pairs.append(py::make_tuple(low, high));
  return pairs;
}

}  // namespace

void bind_iv(py::module_& module) {
  define<IvOptions>(module, "iv", &fit_iv);
  module.def("anderson_rubin", &anderson_rubin_set);
}

}  // namespace linregc::bindings
