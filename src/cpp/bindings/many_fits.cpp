#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// Calls fit(out, options) with new arrays for `count` fits, and returns those.
template <class Fit>
py::dict fit_many(Index count, const TrainingData& data, const Options& given, py::handle progress,
                  const Fit& fit) {
  auto options = data.options<ManyFitsOptions>(given, progress);
  options.covariance = static_cast<Covariance>(
      given.choice("covariance", {"classical", "hc0", "hc1", "hc2", "hc3"}));
  options.min_rows = given.integer_or_none("min_rows");
  options.missing = static_cast<Missing>(given.choice("missing", {"raise", "drop"}));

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
  if (!data.y.flat) shape.push_back(data.y.view.cols);
  allocate("intercept", out.intercept);
  allocate("intercept_stderr", out.intercept_stderr);
  allocate("r2", out.r2);
  allocate("sigma", out.sigma);
  shape.push_back(data.X.view.cols);
  allocate("coef", out.coef);
  allocate("stderr", out.coef_stderr);
  set_warning(result, without_gil([&] { return fit(out, options); }).warning);
  return result;
}

Groups groups_of(py::handle labels) {
  const Keys keys = contiguous<Index>(labels);
  const Index* first = keys.data();
  const Index size = keys.size();
  const RunOptions sorting = interruptible();
  return without_gil([&] { return Groups(first, size, sorting); });
}

// The options `groups` and `time` are each None, or have an integer for each row.
Windows windows_of(Index rows, const Options& given) {
  const WindowLength length{given.integer_or_none("window"),
                            given.get("duration").cast<std::optional<std::uint64_t>>()};
  Groups groups = given.get("groups").is_none() ? Groups(rows) : groups_of(given.get("groups"));
  std::optional<Keys> times;
  if (!given.get("time").is_none()) times = contiguous<Index>(given.get("time"));
  if (times && times->size() != groups.rows()) throw InputError("each row must have a time");
  const Index* first = times ? times->data() : nullptr;
  const RunOptions sorting = interruptible(py::none(), given.threads());
  return without_gil([&] { return Windows(std::move(groups), first, length, sorting); });
}

py::dict fit_groups(py::handle X, py::handle y, py::handle sample_weight, py::handle labels,
                    const Options& given, py::handle progress) {
  const Groups groups = groups_of(labels);
  const TrainingData data{X, y, sample_weight};
  py::dict result = fit_many(groups.count(), data, given, progress, [&](const auto&... rest) {
    return grouped_least_squares(data.X.view, data.y.view, groups, rest...);
  });
  result["groups"] = to_array(groups.keys());
  return result;
}

py::dict fit_windows(py::handle X, py::handle y, py::handle sample_weight, const Options& given,
                     py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const Windows windows = windows_of(data.X.view.rows, given);
  return fit_many(data.X.view.rows, data, given, progress, [&](const auto&... rest) {
    return rolling_least_squares(data.X.view, data.y.view, windows, rest...);
  });
}

py::array earlier_rows(Index rows, const Options& given) {
  const Index lag = given.integer("lag");
  const Windows windows = windows_of(rows, given);
  return to_array(without_gil([&] { return windows.earlier_rows(lag); }));
}

py::array predictions(py::handle coef, py::handle intercept, py::handle X, py::handle fit_of_row,
                      const Options& given) {
  const auto slopes = contiguous<double>(coef);
  const auto levels = contiguous<double>(intercept);
  const Keys fits = contiguous<Index>(fit_of_row);
  const Borrowed features(X);
  const ManyModels models{slopes.data(), levels.data(), slopes.shape(0), slopes.shape(1),
                          slopes.shape(2)};
  if (levels.size() != models.count * models.targets || fits.size() != features.view.rows)
    throw InputError("each fit must have an intercept, and each row a fit");
  const RunOptions options = interruptible(py::none(), given.threads());
  const auto missing = static_cast<Missing>(given.choice("missing", {"raise", "nan"}));
  py::array_t<double> values({features.view.rows, models.targets});
  double* out = values.mutable_data();
  const Index* chosen = fits.data();
  without_gil([&] { predict_each(models, features.view, chosen, out, options, missing); });
  return std::move(values);
}

}  // namespace

void bind_many_fits(py::module_& module) {
  module.def("grouped_least_squares", &fit_groups);
  module.def("rolling_least_squares", &fit_windows);
  module.def("earlier_rows", &earlier_rows);
  module.def("predict_each", &predictions);
}

}  // namespace linregc::bindings
