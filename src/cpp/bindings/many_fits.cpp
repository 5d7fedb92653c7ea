#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

// Calls fit(X, y, out, options) with new arrays for `count` fits, and returns those.
template <class Fit>
py::dict fit_many(Index count, py::handle X, py::handle y, py::handle sample_weight,
                  const py::dict& given, py::handle progress, const Fit& fit) {
  const Borrowed features(X);
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  ManyFitsOptions options;
  set_regression_options(options, weights, given["alpha"], given["fit_intercept"]);
  if (!given["min_rows"].is_none())
    options.min_rows = integer_option("min_rows", given["min_rows"]);
  options.missing =
      static_cast<Missing>(choice_option("missing", given["missing"], {"raise", "drop"}));
  set_run_options(options, given["threads"], progress);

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
  if (!targets.flat) shape.push_back(targets.view.cols);
  allocate("intercept", out.intercept);
  allocate("intercept_stderr", out.intercept_stderr);
  allocate("r2", out.r2);
  shape.push_back(features.view.cols);
  allocate("coef", out.coef);
  allocate("stderr", out.coef_stderr);
  set_warning(result,
              without_gil([&] { return fit(features.view, targets.view, out, options); }).warning);
  return result;
}

py::dict grouped(py::handle X, py::handle y, py::handle sample_weight, py::handle labels,
                 const py::dict& given, py::handle progress) {
  const Keys keys = contiguous<Index>(labels);
  const Index* data = keys.data();
  const Index size = keys.size();
  const RunOptions sorting = interruptible();
  const Groups groups = without_gil([&] { return Groups(data, size, sorting); });
  py::dict result = fit_many(groups.count(), X, y, sample_weight, given, progress,
                             [&](const auto& features, const auto& targets, const auto&... rest) {
                               return grouped_least_squares(features, targets, groups, rest...);
                             });
  result["groups"] = to_array(groups.keys());
  return result;
}

py::dict rolling(py::handle X, py::handle y, py::handle sample_weight, py::handle window,
                 const py::dict& given, py::handle progress) {
  std::optional<Index> length;
  if (!window.is_none()) length = integer_option("window", window);
  return fit_many(Borrowed(X).view.rows, X, y, sample_weight, given, progress,
                  [&](const auto& features, const auto& targets, const auto&... rest) {
                    return rolling_least_squares(features, targets, length, rest...);
                  });
}

}  // namespace

void bind_many_fits(py::module_& module) {
  module.def("grouped_least_squares", &grouped);
  module.def("rolling_least_squares", &rolling);
}

}  // namespace linregc::bindings
