// The C API's groups and windows.
#include "c_api/options.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

using Options = linregc_least_squares_options;

// Calls fit(X, y, the rows that are not skipped, out, options).
template <class Fit>
linregc_status fit_many(const linregc_matrix& X, const linregc_matrix& y, const Options* given,
                        const linregc_fits* fits, linregc_message* message, const Fit& fit) {
  return guarded(message, [&] {
    const Options from = unrelated_rows(given);
    const linregc_fits out = complete("fits", required("fits", fits), linregc_fits_init);
    if (from.positive != 0) throw InputError("groups and windows do not take positive");
    auto options = read_options<ManyFitsOptions>(from);
    options.missing = from.drop_missing != 0 ? Missing::drop : Missing::raise;
    const ManyFits arrays{
        out.coef,      out.intercept, out.coef_stderr, out.intercept_stderr,  out.r2,
        out.n_samples, out.rank,      out.sigma,       out.degrees_of_freedom};
    const MatrixView features = view_of("X", X, from.column_names);
    const Index rows = features.rows - std::max<Index>(features.skipped_count, 0);
    const ManyFitsSummary summary = fit(features, view_of("y", y), rows, arrays, options);
    write_to(out.too_short, summary.too_short);
    write_to(out.rank_deficient, summary.rank_deficient);
    return summary.warning;
  });
}

WindowLength halflives_of(const Options* given) {
  const Options from = unrelated_rows(given);
  WindowLength length;
  if (from.halflife != 0) length.halflife = from.halflife;
  if (from.time_halflife != 0) length.time_halflife = from.time_halflife;
  return length;
}

Windows windows_of(const linregc_windows& from, Index rows, const RunOptions& options,
                   WindowLength length = {}) {
  if (rows < 0) throw InputError("the number of rows is negative");
  if (from.length != 0) length.rows = from.length;
  if (from.duration != 0) length.duration = from.duration;
  return {from.keys == nullptr ? Groups(rows) : Groups(from.keys, rows, options), from.times,
          length, options};
}

}  // namespace

void linregc_fits_init(linregc_fits* fits, size_t size) { initialise(fits, size, {}); }

linregc_status linregc_group_keys(const int64_t* keys, int64_t rows, int64_t* count,
                                  int64_t* distinct, linregc_message* message) {
  return guarded(message, [&] {
    const Groups groups(keys, rows);
    *required("count", count) = groups.count();
    copy_to(distinct, groups.keys());
  });
}

linregc_status linregc_grouped_least_squares(linregc_matrix X, linregc_matrix y,
                                             const int64_t* keys, const Options* options,
                                             const linregc_fits* fits, linregc_message* message) {
  const auto fit = [&](const auto& features, const auto& targets, Index rows, const auto& out,
                       const auto& to) {
    const WindowLength decay = halflives_of(options);
    if (decay.halflife || decay.time_halflife) throw InputError("groups do not take a half-life");
    return grouped_least_squares(features, targets, Groups(keys, rows, to), out, to);
  };
  return fit_many(X, y, options, fits, message, fit);
}

linregc_status linregc_rolling_least_squares(linregc_matrix X, linregc_matrix y, int64_t window,
                                             const Options* options, const linregc_fits* fits,
                                             linregc_message* message) {
  return linregc_windowed_least_squares(X, y, {nullptr, nullptr, window, 0}, options, fits,
                                        message);
}

linregc_status linregc_windowed_least_squares(linregc_matrix X, linregc_matrix y,
                                              linregc_windows windows, const Options* options,
                                              const linregc_fits* fits, linregc_message* message) {
  const auto fit = [&](const auto& features, const auto& targets, Index rows, const auto& out,
                       const auto& to) {
    return rolling_least_squares(features, targets,
                                 windows_of(windows, rows, to, halflives_of(options)), out, to);
  };
  return fit_many(X, y, options, fits, message, fit);
}

linregc_status linregc_earlier_rows(linregc_windows windows, int64_t rows, int64_t lag,
                                    const linregc_run_options* options, int64_t* out,
                                    linregc_message* message) {
  return guarded(message, [&] {
    if (rows > 0) required("out", out);
    copy_to(out, windows_of(windows, rows, CallOptions(options)).earlier_rows(lag));
  });
}

linregc_status linregc_predict_each(linregc_model first, int64_t count, linregc_matrix X,
                                    const int64_t* fit_of_row, const linregc_run_options* options,
                                    double* out, linregc_message* message) {
  return guarded(message, [&] {
    if (first.targets < 1) throw InputError("a model must have at least one target");
    if (first.features > 0) required("coef", first.coef);
    const ManyModels models{first.coef, required("intercept", first.intercept), count,
                            first.targets, first.features};
    const CallOptions to(options);
    predict_each(models, view_of("X", X), for_rows("fit_of_row", fit_of_row, X),
                 for_rows("out", out, X), to, to.missing);
  });
}
