// The C API's instrumental variables.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

void linregc_iv_init(linregc_iv_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_iv_options, IvOptions>());
}

linregc_status linregc_iv(linregc_matrix X, linregc_matrix y, linregc_matrix endogenous,
                          linregc_matrix instruments, const linregc_iv_options* options,
                          linregc_fit* fit, linregc_message* message) {
  return run_fit(options, linregc_iv_init, fit, message, [&](const auto& from) {
    return iv(view_of("X", X, from.column_names), view_of("y", y),
              view_of("endogenous", endogenous), view_of("instruments", instruments),
              read_options<IvOptions>(from));
  });
}

linregc_status linregc_anderson_rubin(const linregc_details* details, double level, double* out,
                                      int64_t capacity, int64_t* count, linregc_message* message) {
  return guarded(message, [&] {
    const std::vector<Interval> intervals = anderson_rubin(iv_fit_of(details).reduced_form, level);
    const auto found = static_cast<int64_t>(intervals.size());
    required("count", count);
    if (found > capacity)
      throw InputError("out needs room for " + std::to_string(found) + " pairs");
    for (int64_t k = 0; k < found; ++k) {
      required("out", out)[2 * k] = intervals[k].low;
      out[(2 * k) + 1] = intervals[k].high;
    }
    *count = found;
  });
}
