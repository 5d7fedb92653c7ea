// The C API's intervals, tests and influence.
#include "c_api/options.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

Uncertainty uncertainty_of(const linregc_uncertainty* given) {
  const auto from =
      complete("uncertainty", required("uncertainty", given), linregc_uncertainty_init);
  Uncertainty to;
  to.centre = vector_of("centre", from.centre);
  to.root = vector_of("root", from.root);
  to.scale = vector_of("scale", from.scale);
  to.sigma = vector_of("sigma", from.sigma);
  to.constraints = vector_of("constraints", from.constraints);
  to.resolution = vector_of("resolution", from.resolution);
  to.shared_root = from.shared_root != 0;
  to.negative_rows = from.negative_rows;
  to.own = vector_of("own", from.own);
  to.lacks_own_pairs = from.lacks_own_pairs != 0;
  return to;
}

}  // namespace

void linregc_uncertainty_init(linregc_uncertainty* uncertainty, size_t size) {
  linregc_uncertainty defaults{};
  defaults.shared_root = 1;
  initialise(uncertainty, size, defaults);
}

linregc_status linregc_prediction_stderr(const linregc_uncertainty* uncertainty, linregc_matrix X,
                                         linregc_matrix weight, const linregc_run_options* options,
                                         double* out, linregc_message* message) {
  return guarded(message, [&] {
    prediction_stderr(uncertainty_of(uncertainty), view_of("X", X), view_of("weight", weight),
                      for_rows("out", out, X), CallOptions(options));
  });
}

double linregc_t_quantile(double probability, double freedom) {
  return t_quantile(probability, freedom);
}

linregc_status linregc_parameter_covariance(const linregc_uncertainty* uncertainty, int64_t target,
                                            const linregc_run_options* options, double* out,
                                            linregc_message* message) {
  return guarded(message, [&] {
    copy_to(required("out", out),
            parameter_covariance(uncertainty_of(uncertainty), target, CallOptions(options)));
  });
}

linregc_status linregc_wald_statistic(const linregc_uncertainty* uncertainty, int64_t target,
                                      linregc_matrix R, const double* difference,
                                      const linregc_run_options* options, double* out,
                                      linregc_message* message) {
  return guarded(message, [&] {
    *required("out", out) =
        wald_statistic(uncertainty_of(uncertainty), view_of("R", R),
                       vector_of("difference", difference, R.rows), target, CallOptions(options));
  });
}

void linregc_diagnostics_init(linregc_diagnostics* diagnostics, size_t size) {
  initialise(diagnostics, size, {});
}

linregc_status linregc_influence(linregc_matrix X, linregc_matrix y,
                                 const linregc_least_squares_options* options,
                                 const linregc_diagnostics* diagnostics, linregc_message* message) {
  return guarded(message, [&] {
    const auto out =
        complete("diagnostics", required("diagnostics", diagnostics), linregc_diagnostics_init);
    const auto from = classical(options);
    if (from.positive != 0) throw InputError("influence does not take positive");
    const auto to = read_options<RegressionOptions>(from);
    const Influence found = influence(view_of("X", X, from.column_names), view_of("y", y), to,
                                      enum_of<WeightKind>(from.weight_kind));
    copy_to(out.coef, found.model.coef);
    copy_to(out.intercept, found.model.intercept);
    copy_to(out.residual, found.residual);
    copy_to(out.leverage, found.leverage);
    copy_to(out.studentized, found.studentized);
    copy_to(out.cooks_distance, found.cooks_distance);
  });
}
