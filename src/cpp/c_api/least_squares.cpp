// The C API's least squares, and ridge's cross-validation.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

void linregc_least_squares_init(linregc_least_squares_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_least_squares_options, LeastSquaresOptions>());
}

linregc_status linregc_least_squares(linregc_matrix X, linregc_matrix y,
                                     const linregc_least_squares_options* options, linregc_fit* fit,
                                     linregc_message* message) {
  return run_fit(options, linregc_least_squares_init, fit, message, [&](const auto& from) {
    const auto to = read_options<LeastSquaresOptions>(from);
    return least_squares(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

void linregc_ridge_cv_init(linregc_ridge_cv_options* options, size_t size) {
  auto defaults = defaults_of<linregc_ridge_cv_options, RidgeCvOptions>();
  defaults.folds.count = FoldOptions().folds;
  initialise(options, size, defaults);
}

linregc_status linregc_ridge_cv(linregc_matrix X, linregc_matrix y,
                                const linregc_ridge_cv_options* options, linregc_fit* fit,
                                linregc_message* message) {
  return run_fit(options, linregc_ridge_cv_init, fit, message, [&](const auto& from) {
    auto to = read_options<RidgeCvOptions>(from);
    set_folds(to, from.folds);
    const MatrixView features = view_of("X", X, from.column_names);
    if (from.alphas == nullptr) return ridge_cv_on_grid(features, view_of("y", y), to);
    const std::vector<double> alphas = vector_of("alphas", from.alphas, from.n_alphas);
    return ridge_cv(features, view_of("y", y), alphas, to);
  });
}
