// The C API's lasso and elastic net.
#include "c_api/translate.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

LassoPathOptions translated(const linregc_lasso_options& from) {
  LassoPathOptions to;
  set_regression_options(to, from);
  to.l1_ratio = from.l1_ratio;
  to.standardize = from.standardize != 0;
  to.positive = from.positive != 0;
  to.n_alphas = from.n_alphas;
  to.folds = from.folds;
  if (from.alphas != nullptr && from.n_alphas > 0)
    to.alphas.assign(from.alphas, from.alphas + from.n_alphas);
  return to;
}

}  // namespace

void linregc_lasso_init(linregc_lasso_options* options, size_t size) {
  linregc_lasso_options defaults{};
  defaults.fit_intercept = defaults.standardize = 1;
  defaults.l1_ratio = 1;
  defaults.n_alphas = LassoPathOptions().n_alphas;
  initialise(options, size, defaults);
}

void linregc_path_init(linregc_path* path, size_t size) { initialise(path, size, {}); }

linregc_status linregc_lasso(linregc_matrix X, linregc_matrix y,
                             const linregc_lasso_options* options, linregc_fit* fit,
                             linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const linregc_lasso_options from = complete("options", options, linregc_lasso_init);
    return result.store(
        lasso(view_of("X", X, from.column_names), view_of("y", y), translated(from)));
  });
}

linregc_status linregc_lasso_path(linregc_matrix X, linregc_matrix y,
                                  const linregc_lasso_options* options, linregc_path* path,
                                  linregc_message* message) {
  return guarded(message, [&] {
    const linregc_path out = complete("path", required("path", path), linregc_path_init);
    const linregc_lasso_options from = complete("options", options, linregc_lasso_init);
    const MatrixView features = view_of("X", X, from.column_names);
    LassoCvFit fit;
    if (from.folds == 0) {
      static_cast<LassoFit&>(fit) = lasso_path(features, view_of("y", y), translated(from));
    } else {
      fit = lasso_cv(features, view_of("y", y), translated(from));
    }
    copy_to(out.alphas, fit.alphas);
    copy_to(out.coef, fit.coef);
    copy_to(out.intercept, fit.intercept);
    copy_to(out.cv_error, fit.cv_error);
    copy_to(out.cv_stderr, fit.cv_stderr);
    path->best = fit.best;
    path->within_one_stderr = fit.within_one_stderr;
    return std::string();
  });
}
