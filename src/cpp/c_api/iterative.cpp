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

template <class To = linregc_classifier_options>
To defaults_of(const ClassifierOptions& options) {
  To defaults{};
  defaults.fit_intercept = 1;
  defaults.max_updates = options.max_updates;
  defaults.max_epochs = -1;
  defaults.order = static_cast<int>(options.order);
  defaults.standardize = 1;
  defaults.start = static_cast<int>(options.start);
  return defaults;
}

template <class From>
void set_classifier_options(ClassifierOptions& to, const From& from, Index features,
                            Index classes = 2) {
  set_run_options(to, from);
  to.fit_intercept = from.fit_intercept != 0;
  to.max_updates = from.max_updates;
  to.order = enum_of<Order>(from.order);
  to.standardize = from.standardize != 0;
  to.start = enum_of<Start>(from.start);
  to.seed = from.seed;
  to.init = init_of(from, features, classes == 2 ? 1 : classes);
}

PocketOptions pocket_options(const linregc_classifier_options& from, Index features,
                             Index classes) {
  if (from.max_epochs != -1)
    throw InputError("max_epochs is an option of the perceptron, not of pocket");
  PocketOptions to;
  set_classifier_options(to, from, features, classes);
  to.refine = from.refine;
  to.history = from.history != 0;
  return to;
}

ClassifierFit stacked(const std::vector<ClassifierFit>& fits) {
  ClassifierFit all = fits[0];
  if (fits.size() > 1) all.history = {};
  all.classes = {0, 1};
  for (auto fit = fits.begin() + 1; fit < fits.end(); ++fit) {
    all.coef.insert(all.coef.end(), fit->coef.begin(), fit->coef.end());
    all.intercept.push_back(fit->intercept[0]);
    all.in_sample_error += fit->in_sample_error;
    all.n_updates = std::max(all.n_updates, fit->n_updates);
    all.converged = all.converged && fit->converged;
    if (all.warnings.empty()) static_cast<Warnings&>(all) = *fit;
  }
  all.in_sample_error /= static_cast<double>(fits.size());
  return all;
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
  return run_fit(options, linregc_gradient_descent_init, fit, message, [&](const auto& from) {
    GradientDescentOptions to;
    set_regression_options(to, from);
    if (from.learning_rate != 0) to.learning_rate = from.learning_rate;
    to.max_epochs = from.max_epochs;
    to.tol = from.tol;
    to.history = from.history != 0;
    to.loss_threshold = from.loss_threshold;
    to.init = init_of(from, X.cols, y.cols);
    return gradient_descent(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

linregc_status linregc_perceptron(linregc_matrix X, linregc_matrix y,
                                  const linregc_classifier_options* options, linregc_fit* fit,
                                  linregc_message* message) {
  return run_fit(options, linregc_perceptron_init, fit, message, [&](const auto& from) {
    if (from.refine != 0) throw InputError("refine is an option of pocket, not of the perceptron");
    PerceptronOptions to;
    set_classifier_options(to, from, X.cols);
    to.history = from.history != 0;
    if (from.max_epochs != -1) to.max_epochs = from.max_epochs;
    return perceptron(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

linregc_status linregc_pocket(linregc_matrix X, linregc_matrix y,
                              const linregc_classifier_options* options, linregc_fit* fit,
                              linregc_message* message) {
  return run_fit(options, linregc_pocket_init, fit, message, [&](const auto& from) {
    return pocket(view_of("X", X, from.column_names), view_of("y", y),
                  pocket_options(from, X.cols, 2));
  });
}

linregc_status linregc_pocket_one_vs_rest(linregc_matrix X, linregc_matrix y, int64_t classes,
                                          const linregc_classifier_options* options,
                                          linregc_fit* fit, linregc_message* message) {
  return run_fit(options, linregc_pocket_init, fit, message, [&](const auto& from) {
    return stacked(pocket_one_vs_rest(view_of("X", X, from.column_names), view_of("y", y), classes,
                                      pocket_options(from, X.cols, classes)));
  });
}

void linregc_epoch_init(linregc_epoch_options* options, size_t size) {
  const EpochOptions from;
  auto defaults = defaults_of<linregc_epoch_options>(from);
  defaults.max_epochs = from.max_epochs.value_or(-1);
  defaults.patience = from.patience;
  defaults.shuffle = 1;
  defaults.tol = from.tol.value_or(-1);
  defaults.rate = from.rate;
  initialise(options, size, defaults);
}

linregc_status linregc_perceptron_by_epochs(linregc_matrix X, linregc_matrix y, int64_t classes,
                                            const linregc_epoch_options* options, linregc_fit* fit,
                                            linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = complete("options", options, linregc_epoch_init);
    const MatrixView features = view_of("X", X, from.column_names);
    EpochOptions to;
    set_classifier_options(to, from, X.cols, classes);
    to.max_epochs = from.max_epochs == -1 ? std::nullopt : std::optional(from.max_epochs);
    to.tol = from.tol < 0 ? std::nullopt : std::optional(from.tol);
    to.patience = from.patience;
    to.shuffle = from.shuffle != 0;
    to.average = from.average != 0;
    to.rate = from.rate;
    to.sample_weight = view_of("sample_weight", from.sample_weight);
    if (from.class_weight != nullptr)
      to.class_weight = vector_of("class_weight", from.class_weight, classes);
    if (from.columns != nullptr) to.columns = vector_of("columns", from.columns, 6 * X.cols);
    const EpochFits found = perceptron_by_epochs(features, view_of("y", y), classes, to);
    ClassifierFit all = stacked(found.fits);
    all.n_updates = found.n_epochs;
    std::string warning = result.store(std::move(all));
    if (from.columns != nullptr)
      std::copy(found.columns.begin(), found.columns.end(), from.columns);
    return warning;
  });
}
