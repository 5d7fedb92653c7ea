// The private extension linregc._linregc: its errors and runtime controls.
#include "bindings/bridge.hpp"

PYBIND11_MODULE(_linregc, module) {
  const auto& divergence = pybind11::register_local_exception<linregc::DivergenceError>(
      module, "DivergenceError", PyExc_ValueError);
  divergence.attr("__module__") = "linregc";
  divergence.attr("__doc__") = "The learning rate is too large for gradient descent to converge.";
  module.attr("__version__") = linregc::version();
  module.def("instruction_set", &linregc::instruction_set);
  module.def("default_threads", &linregc::default_threads);
  module.def("set_thread_limit", &linregc::set_thread_limit);
  module.attr("OPTION_NAMES") = pybind11::dict();
  linregc::bindings::bind_least_squares(module);
  linregc::bindings::bind_accumulator(module);
  linregc::bindings::bind_iterative(module);
  linregc::bindings::bind_many_fits(module);
  linregc::bindings::bind_tables(module);
  linregc::bindings::bind_predict(module);
  linregc::bindings::bind_inference(module);
  linregc::bindings::bind_logistic(module);
  linregc::bindings::bind_lasso(module);
}
