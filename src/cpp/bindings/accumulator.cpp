// An accumulator's state, which Python holds as an array and never reads.
#include "bindings/bridge.hpp"
#include "moments/state.hpp"

namespace linregc::bindings {
namespace {

py::array accumulate(py::handle X, py::handle y, py::handle sample_weight, const py::dict& given,
                     py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const auto options = data.options<UpdateOptions>(given, progress);
  Accumulator chunk;
  without_gil([&] { chunk.update(data.X.view, data.y.view, options); });
  return to_array(chunk.export_state());
}

py::array merge_states(py::handle a, py::handle b) {
  Accumulator sum = to_accumulator(a);
  sum.merge(to_accumulator(b));
  return to_array(sum.export_state());
}

py::array rearrange_state(py::handle state, const std::vector<Index>& features,
                          const std::vector<Index>& targets) {
  return to_array(to_accumulator(state).rearranged(features, targets).export_state());
}

StateSizes sizes_in(py::handle state) {
  const auto values = contiguous<double>(state);
  return state_sizes(values.data(), values.size());
}

py::tuple gram_matrix(py::handle state, bool centred) {
  const Accumulator accumulator = to_accumulator(state);
  const Index features = accumulator.features();
  ScaledGram gram = accumulator.gram_matrix(centred);
  return py::make_tuple(handed_over(gram.values, {features, features}), gram.exponent);
}

}  // namespace

void bind_accumulator(py::module_& module) {
  define<UpdateOptions>(module, "accumulate", &accumulate);
  module.def("empty_state", [] { return to_array(Accumulator().export_state()); });
  module.def("checked_state",
             [](py::handle state) { return to_array(to_accumulator(state).export_state()); });
  module.def("merge_states", &merge_states);
  module.def("rearrange_state", &rearrange_state);
  module.def("state_features", [](py::handle state) { return sizes_in(state).features; });
  module.def("state_targets", [](py::handle state) { return sizes_in(state).targets; });
  module.def("state_rows", [](py::handle state) { return sizes_in(state).rows; });
  module.def("gram_matrix", &gram_matrix);
}

}  // namespace linregc::bindings
