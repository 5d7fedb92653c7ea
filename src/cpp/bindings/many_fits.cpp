#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

// What decides each row's window.
struct WindowOptions {
  py::handle groups = Py_None;  // these three are None, or have an integer for each row
  py::handle time = Py_None;
  py::handle after = Py_None;
  std::optional<Index> window;
  std::optional<std::uint64_t> duration;
  std::optional<double> halflife;
  std::optional<double> time_halflife;
};

template <class Visit>
void for_each_window_option(WindowOptions& options, const Visit& visit) {
  LINREGC_OPTION(groups);
  LINREGC_OPTION(time);
  LINREGC_OPTION(window);
  LINREGC_OPTION(duration);
  LINREGC_OPTION(after);
  LINREGC_OPTION(halflife);
  LINREGC_OPTION(time_halflife);
}

struct RollingOptions : ManyFitsOptions, WindowOptions {};

template <class Visit>
void for_each_option(RollingOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  for_each_window_option(options, visit);
}

struct EarlierRowsOptions : RunOptions, WindowOptions {
  Index lag = 0;
};

template <class Visit>
void for_each_option(EarlierRowsOptions& options, const Visit& visit) {
  lists::for_each_option(options, visit);
  for_each_window_option(options, visit);
  LINREGC_OPTION(lag);
}

// Calls fit(out) with new arrays for `count` fits, and returns those.
template <class Fit>
py::dict fit_many(Index count, const TrainingData& data, bool has_halflife, const Fit& fit) {
  py::dict result;
  std::vector<Index> shape{count};
  const auto allocate = [&](const char* name, auto*& pointer) {
    py::array_t<std::remove_reference_t<decltype(*pointer)>> array(shape);
    pointer = array.mutable_data();
    result[name] = array;
  };
  ManyFits out;
  allocate("n_samples", out.n_samples);
  allocate("rank", out.rank);
  if (has_halflife) allocate("degrees_of_freedom", out.degrees_of_freedom);
  if (!data.y.flat) shape.push_back(data.y.view.cols);
  allocate("intercept", out.intercept);
  allocate("intercept_stderr", out.intercept_stderr);
  allocate("r2", out.r2);
  allocate("sigma", out.sigma);
  shape.push_back(data.X.view.cols);
  allocate("coef", out.coef);
  allocate("stderr", out.coef_stderr);
  add_warnings(result, without_gil([&] { return fit(out); }));
  return result;
}

Groups groups_of(py::handle labels) {
  const Keys keys = contiguous<Index>(labels);
  const Index* first = keys.data();
  const Index size = keys.size();
  const RunOptions sorting = interruptible();
  return without_gil([&] { return Groups(first, size, sorting); });
}

Windows windows_of(Index rows, const WindowOptions& options, int threads) {
  WindowLength length{options.window, options.duration, options.halflife, options.time_halflife};
  Groups groups = options.groups.is_none() ? Groups(rows) : groups_of(options.groups);
  const auto times_of = [&](py::handle given) -> std::optional<Keys> {
    if (given.is_none()) return {};
    Keys times = contiguous<Index>(given);
    if (times.size() != groups.rows()) throw InputError("each row must have a time");
    return times;
  };
  const std::optional<Keys> times = times_of(options.time);
  const std::optional<Keys> after = times_of(options.after);
  if (after) length.after = after->data();
  const Index* first = times ? times->data() : nullptr;
  RunOptions sorting = interruptible();
  sorting.threads = threads;
  return without_gil([&] { return Windows(std::move(groups), first, length, sorting); });
}

py::dict fit_groups(py::handle X, py::handle y, py::handle sample_weight, py::handle labels,
                    const py::dict& given, py::handle progress) {
  const Groups groups = groups_of(labels);
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<ManyFitsOptions>(given, progress);
  py::dict result = fit_many(groups.count(), data, false, [&](const ManyFits& out) {
    return grouped_least_squares(data.X.view, data.y.view, groups, out, options);
  });
  result["groups"] = to_array(groups.keys());
  return result;
}

py::dict fit_windows(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                     py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<RollingOptions>(given, progress);
  const Windows windows = windows_of(data.X.view.rows, options, options.threads);
  return fit_many(data.X.view.rows, data, windows.has_halflife(), [&](const ManyFits& out) {
    return rolling_least_squares(data.X.view, data.y.view, windows, out, options);
  });
}

py::array earlier_rows(Index rows, const py::dict& given) {
  const auto options = read_options<EarlierRowsOptions>(given);
  const Windows windows = windows_of(rows, options, options.threads);
  return to_array(without_gil([&] { return windows.earlier_rows(options.lag); }));
}

py::array predictions(py::handle coef, py::handle intercept, py::handle X, py::handle fit_of_row,
                      const py::dict& given) {
  const auto slopes = contiguous<double>(coef);
  const auto intercepts = contiguous<double>(intercept);
  const Keys fits = contiguous<Index>(fit_of_row);
  const Borrowed features(X);
  const ManyModels models{slopes.data(), intercepts.data(), slopes.shape(0), slopes.shape(1),
                          slopes.shape(2)};
  if (intercepts.size() != models.count * models.targets || fits.size() != features.view.rows)
    throw InputError("each fit must have an intercept, and each row a fit");
  const auto options = interruptible_options<PredictOptions>(given);
  py::array_t<double> values({features.view.rows, models.targets});
  double* out = values.mutable_data();
  const Index* chosen = fits.data();
  without_gil([&] { predict_each(models, features.view, chosen, out, options, options.missing); });
  return std::move(values);
}

}  // namespace

void bind_many_fits(py::module_& module) {
  define<ManyFitsOptions>(module, "grouped_least_squares", &fit_groups);
  define<RollingOptions>(module, "rolling_least_squares", &fit_windows);
  define<EarlierRowsOptions>(module, "earlier_rows", &earlier_rows);
  define<PredictOptions>(module, "predict_each", &predictions);
}

}  // namespace linregc::bindings
