// The C API's accumulator.
#include <memory>

#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

linregc_status linregc_accumulator_create(const double* state, int64_t size,
                                          linregc_accumulator** created, linregc_message* message) {
  return guarded(message, [&] {
    *required("created", created) = nullptr;
    auto accumulator = std::make_unique<linregc_accumulator>();
    if (state != nullptr || size != 0) accumulator->merge(Accumulator::import_state(state, size));
    *created = accumulator.release();
  });
}

void linregc_accumulator_free(linregc_accumulator* accumulator) { delete accumulator; }

linregc_status linregc_accumulator_update(linregc_accumulator* accumulator, linregc_matrix X,
                                          linregc_matrix y,
                                          const linregc_least_squares_options* options,
                                          linregc_message* message) {
  return guarded(message, [&] {
    const auto from = classical(options);
    const auto to = read_options<UpdateOptions>(from);
    required("accumulator", accumulator)
        ->update(view_of("X", X, from.column_names), view_of("y", y), to);
  });
}

linregc_status linregc_accumulator_merge(linregc_accumulator* accumulator,
                                         const linregc_accumulator* other,
                                         linregc_message* message) {
  return guarded(message,
                 [&] { required("accumulator", accumulator)->merge(*required("other", other)); });
}

linregc_status linregc_accumulator_rearrange(linregc_accumulator* accumulator,
                                             linregc_indices features, linregc_indices targets,
                                             linregc_message* message) {
  return guarded(message, [&] {
    Accumulator& sums = *required("accumulator", accumulator);
    sums = sums.rearranged(vector_of("features", features), vector_of("targets", targets));
  });
}

linregc_status linregc_accumulator_solve(const linregc_accumulator* accumulator,
                                         const linregc_least_squares_options* options,
                                         linregc_fit* fit, linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const auto from = classical(options);
    auto to = read_options<SolveOptions>(from);
    to.names = from.column_names;
    return result.store(required("accumulator", accumulator)->solve(to));
  });
}

linregc_status linregc_accumulator_lasso(const linregc_accumulator* accumulator,
                                         const linregc_lasso_options* options, linregc_fit* fit,
                                         linregc_message* message) {
  return run_fit(options, linregc_lasso_init, fit, message, [&](const auto& from) {
    return required("accumulator", accumulator)->lasso(read_options<LassoOptions>(from));
  });
}

int64_t linregc_accumulator_features(const linregc_accumulator* accumulator) {
  return accumulator == nullptr ? 0 : accumulator->features();
}

int64_t linregc_accumulator_targets(const linregc_accumulator* accumulator) {
  return accumulator == nullptr ? 0 : accumulator->targets();
}

int64_t linregc_accumulator_n_samples(const linregc_accumulator* accumulator) {
  return accumulator == nullptr ? 0 : accumulator->n_samples();
}

linregc_status linregc_accumulator_export(const linregc_accumulator* accumulator, double* state,
                                          int64_t* size, linregc_message* message) {
  return guarded(message, [&] {
    const std::vector<double> values = required("accumulator", accumulator)->export_state();
    const auto needed = static_cast<int64_t>(values.size());
    required("size", size);
    if (state != nullptr && *size < needed)
      throw InputError("state must have room for " + std::to_string(needed) + " numbers");
    copy_to(state, values);
    *size = needed;
  });
}
