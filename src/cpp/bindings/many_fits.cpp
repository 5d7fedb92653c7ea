#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// Calls fit(out, options) with new arrays for `count` fits, and returns those.
template <class Fit>
py::dict fit_many(Index count, const TrainingData& data, const Options& given, py::handle progress,
                  const Fit& fit) {
  auto options = data.options<ManyFitsOptions>(given, progress);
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
  shape.push_back(data.X.view.cols);
  allocate("coef", out.coef);
  allocate("stderr", out.coef_stderr);
  set_warning(result, without_gil([&] { return fit(out, options); }).warning);
  return result;
}

py::dict fit_groups(py::handle X, py::handle y, py::handle sample_weight, py::handle labels,
                    const Options& given, py::handle progress) {
  const Keys keys = contiguous<Index>(labels);
  const Index* first = keys.data();
  const Index size = keys.size();
  const RunOptions sorting = interruptible();
  const Groups groups = without_gil([&] { return Groups(first, size, sorting); });
  const TrainingData data{X, y, sample_weight};
  py::dict result = fit_many(groups.count(), data, given, progress, [&](const auto&... rest) {
    return grouped_least_squares(data.X.view, data.y.view, groups, rest...);
  });
  result["groups"] = to_array(groups.keys());
  return result;
}

py::dict fit_windows(py::handle X, py::handle y, py::handle sample_weight, const Options& given,
                     py::handle progress) {
  const std::optional<Index> length = given.integer_or_none("window");
  const TrainingData data{X, y, sample_weight};
  return fit_many(data.X.view.rows, data, given, progress, [&](const auto&... rest) {
    return rolling_least_squares(data.X.view, data.y.view, length, rest...);
  });
}

}  // namespace

void bind_many_fits(py::module_& module) {
  module.def("grouped_least_squares", &fit_groups);
  module.def("rolling_least_squares", &fit_windows);
}

}  // namespace linregc::bindings
