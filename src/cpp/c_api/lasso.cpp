// The C API's lasso and elastic net.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

LassoPathOptions path_options(const linregc_lasso_options& from) {
  auto to = read_options<LassoPathOptions>(from);
  set_folds(to, from.folds);
  if (from.alphas != nullptr) to.alphas = vector_of("alphas", from.alphas, from.n_alphas);
  return to;
}

template <class Solve>
linregc_status fit_with(const Solve& solve, const linregc_matrix& X, const linregc_matrix& y,
                        const linregc_lasso_options* options, linregc_fit* fit,
                        linregc_message* message) {
  return run_fit(options, linregc_lasso_init, fit, message, [&](const auto& from) {
    return solve(view_of("X", X, from.column_names), view_of("y", y), path_options(from));
  });
}

}  // namespace

void linregc_lasso_init(linregc_lasso_options* options, size_t size) {
  auto defaults = defaults_of<linregc_lasso_options, LassoPathOptions>();
  defaults.folds.count = FoldOptions().folds;
  initialise(options, size, defaults);
}

linregc_status linregc_lasso(linregc_matrix X, linregc_matrix y,
                             const linregc_lasso_options* options, linregc_fit* fit,
                             linregc_message* message) {
  return fit_with(lasso, X, y, options, fit, message);
}

linregc_status linregc_lasso_path(linregc_matrix X, linregc_matrix y,
                                  const linregc_lasso_options* options, linregc_fit* path,
                                  linregc_message* message) {
  return fit_with(lasso_path, X, y, options, path, message);
}

linregc_status linregc_lasso_cv(linregc_matrix X, linregc_matrix y,
                                const linregc_lasso_options* options, linregc_fit* path,
                                linregc_message* message) {
  return fit_with(lasso_cv, X, y, options, path, message);
}
