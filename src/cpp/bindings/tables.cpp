// What Python asks about a table before it fits one.
#include <deque>

#include "bindings/arrow.hpp"
#include "bindings/bridge.hpp"
#include "data/checks.hpp"
#include "data/transposed_product.hpp"
#include "runtime/machine.hpp"

namespace linregc::bindings {
namespace {

py::array find_missing_rows(const py::list& tables) {
  std::deque<Borrowed> borrowed;
  std::vector<MatrixView> views;
  for (const py::handle table : tables) views.push_back(borrowed.emplace_back(table).view);
  const RunOptions options = interruptible();
  return to_array(without_gil([&] { return missing_rows(views, options); }));
}

py::array count_each_code(py::handle column, Index codes, py::handle sample_weight) {
  const Borrowed values(column);
  const Borrowed weights(sample_weight);
  const RunOptions options = interruptible();
  return to_array(
      without_gil([&] { return count_codes(values.view, codes, weights.view, options); }));
}

// X^T times a number for each of its rows.
py::array weighted_sums(py::handle X, py::handle multipliers) {
  const Borrowed features(X);
  const Borrowed of_rows(multipliers);
  const RunOptions options = interruptible();
  return to_array(without_gil([&] {
    Job job(options);
    const Design rows(features.view);
    const Design each(of_rows.view);
    require_vector("the multipliers", each, rows);
    return sum_of_rows(rows, each, job);
  }));
}

}  // namespace

void bind_tables(py::module_& module) {
  py::class_<ArrowColumn>(module, "ArrowColumn", py::module_local())
      .def(py::init<const py::capsule&>());
  module.def("missing_rows", &find_missing_rows);
  module.def("count_codes", &count_each_code);
  module.def("weighted_sums", &weighted_sums);
  module.def("require_memory", &require_memory);
}

}  // namespace linregc::bindings
