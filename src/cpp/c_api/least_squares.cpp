// The C API's least squares: whole, in chunks, by group and by window.
#include <memory>

#include "c_api/translate.hpp"

using namespace linregc;
using namespace linregc::c_api;

struct linregc_accumulator : Accumulator {};

namespace {

using Options = linregc_least_squares_options;

Options classical(const Options* given) {
  const Options options = complete("options", given, linregc_least_squares_init);
  if (options.covariance != LINREGC_CLASSICAL)
    throw InputError("covariance must be classical for this call");
  return options;
}

// Calls fit(X, y, out, options).
template <class Fit>
linregc_status fit_many(const linregc_matrix& X, const linregc_matrix& y, const Options* given,
                        const linregc_fits* fits, linregc_message* message, const Fit& fit) {
  return guarded(message, [&] {
    const Options from = classical(given);
    const linregc_fits out = complete("fits", required("fits", fits), linregc_fits_init);
    if (from.positive != 0) throw InputError("groups and windows do not take positive");
    ManyFitsOptions options;
    set_regression_options(options, from);
    if (from.min_rows != 0) options.min_rows = from.min_rows;
    options.missing = from.drop_missing != 0 ? Missing::drop : Missing::raise;
    const ManyFits arrays{out.coef, out.intercept, out.coef_stderr, out.intercept_stderr,
                          out.r2,   out.n_samples, out.rank};
    return fit(view_of("X", X, from.column_names), view_of("y", y), arrays, options).warning;
  });
}

}  // namespace

void linregc_least_squares_init(Options* options, size_t size) {
  Options defaults{};
  defaults.fit_intercept = 1;
  initialise(options, size, defaults);
}

void linregc_fits_init(linregc_fits* fits, size_t size) { initialise(fits, size, {}); }

linregc_status linregc_least_squares(linregc_matrix X, linregc_matrix y, const Options* options,
                                     linregc_fit* fit, linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const Options from = complete("options", options, linregc_least_squares_init);
    LeastSquaresOptions to;
    set_regression_options(to, from);
    to.covariance = enum_of<Covariance>(from.covariance);
    to.positive = from.positive != 0;
    return result.store(least_squares(view_of("X", X, from.column_names), view_of("y", y), to));
  });
}

linregc_status linregc_group_keys(const int64_t* keys, int64_t rows, int64_t* count,
                                  int64_t* distinct, linregc_message* message) {
  return guarded(message, [&] {
    const Groups groups(keys, rows);
    *required("count", count) = groups.count();
    if (distinct != nullptr) std::copy(groups.keys().begin(), groups.keys().end(), distinct);
    return std::string();
  });
}

linregc_status linregc_grouped_least_squares(linregc_matrix X, linregc_matrix y,
                                             const int64_t* keys, const Options* options,
                                             const linregc_fits* fits, linregc_message* message) {
  return fit_many(
      X, y, options, fits, message,
      [&](const auto& features, const auto& targets, const auto& out, const auto& chosen) {
        return grouped_least_squares(features, targets, Groups(keys, features.rows, chosen), out,
                                     chosen);
      });
}

linregc_status linregc_rolling_least_squares(linregc_matrix X, linregc_matrix y, int64_t window,
                                             const Options* options, const linregc_fits* fits,
                                             linregc_message* message) {
  return fit_many(X, y, options, fits, message,
                  [&](const auto& features, const auto& targets, const auto&... rest) {
                    return rolling_least_squares(features, targets,
                                                 window == 0 ? std::nullopt : std::optional(window),
                                                 rest...);
                  });
}

linregc_status linregc_accumulator_create(const double* state, int64_t size,
                                          linregc_accumulator** created, linregc_message* message) {
  return guarded(message, [&] {
    *required("created", created) = nullptr;
    auto accumulator = std::make_unique<linregc_accumulator>();
    if (state != nullptr || size != 0) accumulator->merge(Accumulator::import_state(state, size));
    *created = accumulator.release();
    return std::string();
  });
}

void linregc_accumulator_free(linregc_accumulator* accumulator) { delete accumulator; }

linregc_status linregc_accumulator_update(linregc_accumulator* accumulator, linregc_matrix X,
                                          linregc_matrix y, const Options* options,
                                          linregc_message* message) {
  return guarded(message, [&] {
    const Options from = classical(options);
    UpdateOptions to;
    set_run_options(to, from);
    to.sample_weight = view_of("sample_weight", from.sample_weight);
    required("accumulator", accumulator)
        ->update(view_of("X", X, from.column_names), view_of("y", y), to);
    return std::string();
  });
}

linregc_status linregc_accumulator_merge(linregc_accumulator* accumulator,
                                         const linregc_accumulator* other,
                                         linregc_message* message) {
  return guarded(message, [&] {
    required("accumulator", accumulator)->merge(*required("other", other));
    return std::string();
  });
}

linregc_status linregc_accumulator_solve(const linregc_accumulator* accumulator,
                                         const Options* options, linregc_fit* fit,
                                         linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const Options from = classical(options);
    SolveOptions to;
    set_run_options(to, from);
    to.alpha = from.alpha;
    to.fit_intercept = from.fit_intercept != 0;
    to.names = from.column_names;
    to.positive = from.positive != 0;
    return result.store(required("accumulator", accumulator)->solve(to));
  });
}

linregc_status linregc_accumulator_export(const linregc_accumulator* accumulator, double* state,
                                          int64_t* size, linregc_message* message) {
  return guarded(message, [&] {
    const std::vector<double> values = required("accumulator", accumulator)->export_state();
    const auto needed = static_cast<int64_t>(values.size());
    required("size", size);
    if (state != nullptr && *size < needed)
      throw InputError("state must have room for " + std::to_string(needed) + " numbers");
    if (state != nullptr) std::copy(values.begin(), values.end(), state);
    *size = needed;
    return std::string();
  });
}
