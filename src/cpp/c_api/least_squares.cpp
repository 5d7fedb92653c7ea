// The C API's least squares, and ridge's cross-validation.
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

void linregc_least_squares_init(linregc_least_squares_options* options, size_t size) {
  linregc_least_squares_options defaults{};
  defaults.fit_intercept = 1;
  defaults.lags = -1;
  initialise(options, size, defaults);
}

linregc_status linregc_least_squares(linregc_matrix X, linregc_matrix y,
                                     const linregc_least_squares_options* options, linregc_fit* fit,
                                     linregc_message* message) {
  return run_fit(options, linregc_least_squares_init, fit, message, [&](const auto& from) {
    LeastSquaresOptions to;
    set_regression_options(to, from);
    to.covariance = enum_of<Covariance>(from.covariance);
    to.positive = from.positive != 0;
    to.keep_state = from.keep_state != 0;
    to.lags = from.lags;
    to.cluster = keys_of("cluster", from.cluster);
    to.absorb = keys_of("absorb", from.absorb);
    to.base_columns = vector_of("base_columns", from.base_columns);
    return least_squares(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

void linregc_ridge_cv_init(linregc_ridge_cv_options* options, size_t size) {
  linregc_ridge_cv_options defaults{};
  defaults.fit_intercept = 1;
  defaults.folds.count = FoldOptions().folds;
  initialise(options, size, defaults);
}

linregc_status linregc_ridge_cv(linregc_matrix X, linregc_matrix y,
                                const linregc_ridge_cv_options* options, linregc_fit* fit,
                                linregc_message* message) {
  return run_fit(options, linregc_ridge_cv_init, fit, message, [&](const auto& from) {
    RidgeCvOptions to;
    set_run_options(to, from);
    set_folds(to, from.folds);
    to.sample_weight = view_of("sample_weight", from.sample_weight);
    to.fit_intercept = from.fit_intercept != 0;
    const MatrixView features = view_of("X", X, from.column_names);
    if (from.alphas == nullptr) return ridge_cv_on_grid(features, view_of("y", y), to);
    const std::vector<double> alphas = vector_of("alphas", from.alphas, from.n_alphas);
    return ridge_cv(features, view_of("y", y), alphas, to);
  });
}
