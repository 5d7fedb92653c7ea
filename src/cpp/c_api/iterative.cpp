// The C API's gradient descent, PLA and pocket.
#include "c_api/options.hpp"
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

// An epoch's `columns` has this many numbers for each feature.
constexpr Index kMeasuresPerColumn = 6;

template <class Options, class From>
Options classifier_options(const From& from, Index features, Index classes = 2) {
  auto to = read_options<Options>(from);
  to.init = init_of(from, features, classes == 2 ? 1 : classes);
  return to;
}

PocketOptions pocket_options(const linregc_classifier_options& from, Index features,
                             Index classes) {
  if (from.max_epochs != -1)
    throw InputError("max_epochs is an option of the perceptron, not of pocket");
  return classifier_options<PocketOptions>(from, features, classes);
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
  initialise(options, size,
             defaults_of<linregc_gradient_descent_options, GradientDescentOptions>());
}

void linregc_perceptron_init(linregc_classifier_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_classifier_options, PerceptronOptions>());
}

void linregc_pocket_init(linregc_classifier_options* options, size_t size) {
  auto defaults = defaults_of<linregc_classifier_options, PocketOptions>();
  defaults.max_epochs = -1;  // the perceptron's option, which pocket refuses
  initialise(options, size, defaults);
}

linregc_status linregc_gradient_descent(linregc_matrix X, linregc_matrix y,
                                        const linregc_gradient_descent_options* options,
                                        linregc_fit* fit, linregc_message* message) {
  return run_fit(options, linregc_gradient_descent_init, fit, message, [&](const auto& from) {
    auto to = read_options<GradientDescentOptions>(from);
    to.init = init_of(from, X.cols, y.cols);
    return gradient_descent(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

linregc_status linregc_perceptron(linregc_matrix X, linregc_matrix y,
                                  const linregc_classifier_options* options, linregc_fit* fit,
                                  linregc_message* message) {
  return run_fit(options, linregc_perceptron_init, fit, message, [&](const auto& from) {
    if (from.refine != 0) throw InputError("refine is an option of pocket, not of the perceptron");
    const auto to = classifier_options<PerceptronOptions>(from, X.cols);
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
  auto defaults = defaults_of<linregc_epoch_options, EpochOptions>();
  defaults.tol = EpochOptions().tol.value_or(-1);
  initialise(options, size, defaults);
}

linregc_status linregc_perceptron_by_epochs(linregc_matrix X, linregc_matrix y, int64_t classes,
                                            const linregc_epoch_options* options, linregc_fit* fit,
                                            linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = complete("options", options, linregc_epoch_init);
    const MatrixView features = view_of("X", X, from.column_names);
    auto to = classifier_options<EpochOptions>(from, X.cols, classes);
    to.tol = from.tol < 0 ? std::nullopt : std::optional(from.tol);
    if (from.class_weight != nullptr)
      to.class_weight = vector_of("class_weight", from.class_weight, classes);
    if (from.columns != nullptr)
      to.columns = vector_of("columns", from.columns, kMeasuresPerColumn * X.cols);
    const EpochFits found = perceptron_by_epochs(features, view_of("y", y), classes, to);
    ClassifierFit all = stacked(found.fits);
    all.n_updates = found.n_epochs;
    std::string warning = result.store(std::move(all));
    if (from.columns != nullptr)
      std::copy(found.columns.begin(), found.columns.end(), from.columns);
    return warning;
  });
}
