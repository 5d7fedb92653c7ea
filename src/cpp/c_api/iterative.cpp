// The C API's gradient descent, PLA and pocket.
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

template <class From>
LinearModel init_of(const From& from, Index features, Index targets) {
  LinearModel init;
  if ((from.init_coef == nullptr && from.init_intercept == nullptr) || features <= 0 ||
      targets <= 0)
    return init;
  init.coef.resize(features * targets);
  init.intercept.resize(targets);
  if (from.init_coef != nullptr) std::copy_n(from.init_coef, init.coef.size(), init.coef.begin());
  if (from.init_intercept != nullptr)
    std::copy_n(from.init_intercept, targets, init.intercept.begin());
  return init;
}

linregc_classifier_options defaults_of(const ClassifierOptions& options) {
  linregc_classifier_options defaults{};
  defaults.fit_intercept = 1;
  defaults.max_updates = options.max_updates;
  defaults.max_epochs = -1;
  defaults.order = static_cast<int>(options.order);
  defaults.standardize = 1;
  defaults.start = static_cast<int>(options.start);
  return defaults;
}

void set_classifier_options(ClassifierOptions& to, const linregc_classifier_options& from,
                            Index features) {
  set_run_options(to, from);
  to.fit_intercept = from.fit_intercept != 0;
  to.max_updates = from.max_updates;
  to.order = enum_of<Order>(from.order);
  to.standardize = from.standardize != 0;
  to.start = enum_of<Start>(from.start);
  to.seed = from.seed;
  to.history = from.history != 0;
  to.init = init_of(from, features, 1);
}

}  // namespace

void linregc_gradient_descent_init(linregc_gradient_descent_options* options, size_t size) {
  const GradientDescentOptions from;
  linregc_gradient_descent_options defaults{};
  defaults.fit_intercept = 1;
  defaults.max_epochs = from.max_epochs;
  defaults.tol = from.tol;
  initialise(options, size, defaults);
}

void linregc_perceptron_init(linregc_classifier_options* options, size_t size) {
  initialise(options, size, defaults_of(PerceptronOptions()));
}

void linregc_pocket_init(linregc_classifier_options* options, size_t size) {
  initialise(options, size, defaults_of(PocketOptions()));
}

linregc_status linregc_gradient_descent(linregc_matrix X, linregc_matrix y,
                                        const linregc_gradient_descent_options* options,
                                        linregc_fit* fit, linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = complete("options", options, linregc_gradient_descent_init);
    GradientDescentOptions to;
    set_regression_options(to, from);
    if (from.learning_rate != 0) to.learning_rate = from.learning_rate;
    to.max_epochs = from.max_epochs;
    to.tol = from.tol;
    to.history = from.history != 0;
    to.loss_threshold = from.loss_threshold;
    to.init = init_of(from, X.cols, y.cols);
    return result.store(gradient_descent(view_of("X", X, from.column_names), view_of("y", y), to));
  });
}

linregc_status linregc_perceptron(linregc_matrix X, linregc_matrix y,
                                  const linregc_classifier_options* options, linregc_fit* fit,
                                  linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = complete("options", options, linregc_perceptron_init);
    if (from.refine != 0) throw InputError("refine is an option of pocket, not of the perceptron");
    PerceptronOptions to;
    set_classifier_options(to, from, X.cols);
    if (from.max_epochs != -1) to.max_epochs = from.max_epochs;
    return result.store(perceptron(view_of("X", X, from.column_names), view_of("y", y), to));
  });
}

linregc_status linregc_pocket(linregc_matrix X, linregc_matrix y,
                              const linregc_classifier_options* options, linregc_fit* fit,
                              linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = complete("options", options, linregc_pocket_init);
    if (from.max_epochs != -1)
      throw InputError("max_epochs is an option of the perceptron, not of pocket");
    PocketOptions to;
    set_classifier_options(to, from, X.cols);
    to.refine = from.refine;
    return result.store(pocket(view_of("X", X, from.column_names), view_of("y", y), to));
  });
}
