// Gradient descent, PLA and pocket.
#include <array>

#include "bindings/history.hpp"
#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

template <class Fit>
py::dict common_attributes(Fit& fit, bool flat) {
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, fit.targets(), flat);
  out["intercept"] = per_target(fit.intercept, flat);
  out["in_sample_error"] = fit.in_sample_error;
  out["n_samples"] = fit.n_samples;
  out["history"] = history_or_none(fit.history, fit.targets(), flat);
  add_warnings(out, fit);
  return out;
}

py::dict fit_gradient_descent(py::handle X, py::handle y, py::handle sample_weight,
                              const py::dict& given, py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<GradientDescentOptions>(given, progress);
  GradientDescentFit fit;
  try {
    fit = without_gil([&] { return gradient_descent(data.X.view, data.y.view, options); });
  } catch (const DivergedDescent& diverged) {
    const py::object kind = py::module_::import("linregc._linregc").attr("DivergenceError");
    const py::object error = kind(diverged.what());
    History history = diverged.history();
    error.attr("history") = history_or_none(history, data.y.view.cols, data.y.flat);
    py::set_error(kind, error);
    throw py::error_already_set();
  }
  constexpr std::array<const char*, 3> kReasons{"converged", "loss_threshold", "max_epochs"};
  py::dict out = common_attributes(fit, data.y.flat);
  out["n_epochs"] = fit.n_epochs;
  out["converged"] = fit.stop_reason == StopReason::converged;
  out["stop_reason"] = kReasons[static_cast<int>(fit.stop_reason)];
  out["learning_rate"] = fit.learning_rate;
  return out;
}

py::dict to_dict(ClassifierFit& fit, bool is_pocket) {
  py::dict out = common_attributes(fit, true);
  out["n_updates"] = fit.n_updates;
  out["converged"] = fit.converged;
  if (is_pocket) out["best_update"] = fit.best_update;
  return out;
}

py::list to_dicts(std::vector<ClassifierFit>& fits, bool is_pocket) {
  py::list out;
  for (ClassifierFit& fit : fits) out.append(to_dict(fit, is_pocket));
  return out;
}

template <class CoreOptions, auto algorithm>
py::dict fit_classifier(py::handle X, py::handle y, const py::dict& given, py::handle progress) {
  const Borrowed features(X);
  const Borrowed labels(y);
  const auto options = interruptible_options<CoreOptions>(given, progress);
  ClassifierFit fit = without_gil([&] { return algorithm(features.view, labels.view, options); });
  return to_dict(fit, std::is_same_v<CoreOptions, PocketOptions>);
}

py::list fit_pockets(py::handle X, py::handle y, Index classes, const py::dict& given) {
  const Borrowed features(X);
  const Borrowed labels(y);
  const auto options = interruptible_options<PocketOptions>(given);
  auto fits =
      without_gil([&] { return pocket_one_vs_rest(features.view, labels.view, classes, options); });
  return to_dicts(fits, true);
}

py::tuple fit_by_epochs(py::handle X, py::handle y, py::handle sample_weight, Index classes,
                        const py::dict& given) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<EpochOptions>(given);
  EpochFits found =
      without_gil([&] { return perceptron_by_epochs(data.X.view, data.y.view, classes, options); });
  return py::make_tuple(to_dicts(found.fits, false), found.n_epochs, to_array(found.columns));
}

}  // namespace

void bind_iterative(py::module_& module) {
  define<GradientDescentOptions>(module, "gradient_descent", &fit_gradient_descent);
  define<PerceptronOptions>(module, "perceptron", &fit_classifier<PerceptronOptions, perceptron>);
  define<PocketOptions>(module, "pocket", &fit_classifier<PocketOptions, pocket>);
  define<PocketOptions>(module, "pocket_one_vs_rest", &fit_pockets);
  define<EpochOptions>(module, "perceptron_by_epochs", &fit_by_epochs);
}

}  // namespace linregc::bindings
