// The C API's quantile regression, and Huber's.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

void linregc_quantile_init(linregc_quantile_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_quantile_options, QuantileOptions>());
}

linregc_status linregc_quantile(linregc_matrix X, linregc_matrix y,
                                const linregc_quantile_options* options, linregc_fit* fit,
                                linregc_message* message) {
  return run_fit(options, linregc_quantile_init, fit, message, [&](const auto& from) {
    const auto to = read_options<QuantileOptions>(from);
    return quantile(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

void linregc_huber_init(linregc_huber_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_huber_options, HuberOptions>());
}

linregc_status linregc_huber(linregc_matrix X, linregc_matrix y,
                             const linregc_huber_options* options, linregc_fit* fit,
                             linregc_message* message) {
  return run_fit(options, linregc_huber_init, fit, message, [&](const auto& from) {
    const auto to = read_options<HuberOptions>(from);
    return huber(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}
