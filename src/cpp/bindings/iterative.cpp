// Gradient descent, PLA and pocket.
#include <array>

#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// Python hands over labels as their positions among the classes.
constexpr std::array<double, 2> kClasses{0, 1};

// `init` is a pair of arrays, or the name of a starting point.
LinearModel given_weights(py::handle init) {
  if (!py::isinstance<py::tuple>(init)) return {};
  return to_model(init[py::int_(0)], init[py::int_(1)]);
}

template <class Fit>
py::dict common_attributes(const Fit& fit, bool flat) {
  py::dict out;
  out["coef"] = per_coefficient(fit.coef, fit.targets(), flat);
  out["intercept"] = per_target(fit.intercept, flat);
  out["in_sample_error"] = fit.in_sample_error;
  out["n_samples"] = fit.n_samples;
  out["history"] = py::none();
  set_warning(out, fit.warning);

  const History& history = fit.history;
  const auto steps = static_cast<py::ssize_t>(history.in_sample_error.size());
  if (steps == 0) return out;
  std::vector<py::ssize_t> shape{steps};
  if (!flat) shape.push_back(fit.targets());
  py::dict record;
  record["intercept"] = frozen_array(history.steps.intercept, shape);
  shape.push_back(fit.features());
  record["coef"] = frozen_array(history.steps.coef, shape);
  record["in_sample_error"] = frozen_array(history.in_sample_error, {steps});
  record["best"] =
      history.best.empty() ? py::object(py::none()) : frozen_array(history.best, {steps});
  out["history"] = record;
  return out;
}

py::dict descend(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                 py::handle progress) {
  const Borrowed features(X);
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  GradientDescentOptions options;
  set_regression_options(options, weights, given["alpha"], given["fit_intercept"]);
  if (py::isinstance<py::str>(given["learning_rate"])) {
    choice_option("learning_rate, if not a number,", given["learning_rate"], {"auto"});
  } else {
    options.learning_rate = real_option("learning_rate", given["learning_rate"]);
  }
  options.max_epochs = integer_option("max_epochs", given["max_epochs"]);
  options.tol = real_option("tol", given["tol"]);
  if (!given["loss_threshold"].is_none())
    options.loss_threshold = real_option("loss_threshold", given["loss_threshold"]);
  if (py::isinstance<py::str>(given["init"]))
    choice_option("init, if not weights,", given["init"], {"zeros"});
  options.init = given_weights(given["init"]);
  options.history = flag_option("history", given["history"]);
  set_run_options(options, given["threads"], progress);

  const GradientDescentFit fit =
      without_gil([&] { return gradient_descent(features.view, targets.view, options); });
  constexpr std::array<const char*, 3> kReasons{"converged", "loss_threshold", "max_epochs"};
  py::dict out = common_attributes(fit, targets.flat);
  out["n_epochs"] = fit.n_epochs;
  out["converged"] = fit.stop_reason == StopReason::converged;
  out["stop_reason"] = kReasons[static_cast<int>(fit.stop_reason)];
  out["learning_rate"] = fit.learning_rate;
  return out;
}

template <class Options, class Algorithm>
py::dict run_classifier(const Algorithm& algorithm, Options& options, py::handle X, py::handle y,
                        const py::dict& given, py::handle progress) {
  const Borrowed features(X);
  const Borrowed labels(y);
  options.max_updates = integer_option("max_updates", given["max_updates"]);
  options.order = static_cast<Order>(choice_option("order", given["order"], {"cyclic", "random"}));
  options.standardize = flag_option("standardize", given["standardize"]);
  if (py::isinstance<py::str>(given["init"])) {
    options.start = static_cast<Start>(
        choice_option("init, if not weights,", given["init"], {"zeros", "least_squares"}));
  }
  options.init = given_weights(given["init"]);
  options.seed = seed_option(given["seed"]);
  options.fit_intercept = flag_option("fit_intercept", given["fit_intercept"]);
  options.history = flag_option("history", given["history"]);
  set_run_options(options, given["threads"], progress);

  const ClassifierFit fit =
      without_gil([&] { return algorithm(features.view, labels.view, options); });
  py::dict out = common_attributes(fit, true);
  out["n_updates"] = fit.n_updates;
  out["converged"] = fit.converged;
  if (std::is_same_v<Options, PocketOptions>) out["best_update"] = fit.best_update;
  return out;
}

}  // namespace

void bind_iterative(py::module_& module) {
  module.def("gradient_descent", &descend);
  module.def("perceptron",
             [](py::handle X, py::handle y, const py::dict& given, py::handle progress) {
               PerceptronOptions options;
               if (!given["max_epochs"].is_none())
                 options.max_epochs = integer_option("max_epochs", given["max_epochs"]);
               return run_classifier(perceptron, options, X, y, given, progress);
             });
  module.def("pocket", [](py::handle X, py::handle y, const py::dict& given, py::handle progress) {
    PocketOptions options;
    options.refine = integer_option("refine", given["refine"]);
    return run_classifier(pocket, options, X, y, given, progress);
  });
  module.def("misclassification_curve", [](py::handle coef, py::handle intercept, py::handle X,
                                           py::handle y) {
    const LinearModel steps = to_model(coef, intercept);
    const Borrowed features(X);
    const Borrowed labels(y);
    const RunOptions options = interruptible();
    return to_array(without_gil([&] {
      return misclassification_curve(steps, kClasses, features.view, labels.view, options);
    }));
  });
}

}  // namespace linregc::bindings
