// The C API's generalised linear models.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

static_assert(static_cast<int>(GlmFamily::tweedie) == LINREGC_TWEEDIE);
static_assert(static_cast<int>(Link::cloglog) == LINREGC_CLOGLOG_LINK);
static_assert(static_cast<int>(ResidualKind::deviance) == LINREGC_DEVIANCE_RESIDUALS);

void linregc_glm_init(linregc_glm_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_glm_options, GlmOptions>());
}

linregc_status linregc_glm(linregc_matrix X, linregc_matrix y, const linregc_glm_options* options,
                           linregc_fit* fit, linregc_message* message) {
  return run_fit(options, linregc_glm_init, fit, message, [&](const auto& from) {
    return glm(view_of("X", X, from.column_names), view_of("y", y), read_options<GlmOptions>(from));
  });
}

linregc_status linregc_glm_means(const linregc_details* details, linregc_matrix X,
                                 linregc_matrix offset, linregc_matrix exposure,
                                 const linregc_run_options* options, double* out,
                                 linregc_message* message) {
  return guarded(message, [&] {
    predict_means(glm_fit_of(details), view_of("X", X), view_of("offset", offset),
                  view_of("exposure", exposure), for_rows("out", out, X), CallOptions(options));
  });
}

linregc_status linregc_means_of_predictors(linregc_matrix predictors,
                                           const linregc_glm_options* options, double* out,
                                           linregc_message* message) {
  return guarded(message, [&] {
    const auto to = read_options<GlmOptions>(complete("options", options, linregc_glm_init));
    means_of_predictors(view_of("predictors", predictors), to, for_rows("out", out, predictors),
                        to);
  });
}

linregc_status linregc_glm_residuals(linregc_matrix predictors, linregc_matrix y, int kind,
                                     const linregc_glm_options* options, double* out,
                                     linregc_message* message) {
  return guarded(message, [&] {
    const auto to = read_options<GlmOptions>(complete("options", options, linregc_glm_init));
    glm_residuals(view_of("predictors", predictors), view_of("y", y), to.sample_weight, to,
                  enum_of<ResidualKind>(kind), for_rows("out", out, predictors), to);
  });
}
