// The private extension linregc._linregc: its errors and runtime controls.
#include "bindings/bridge.hpp"

// threadpoolctl finds these two by name.
extern "C" PYBIND11_EXPORT int linregc_pool_get_threads() {
  try {
    return linregc::default_threads();
  } catch (const std::bad_alloc&) {
    return 1;
  }
}
extern "C" PYBIND11_EXPORT int linregc_pool_set_threads(int threads) {
  try {
    linregc::set_thread_limit(threads);
    return 0;
  } catch (const std::bad_alloc&) {
    return 1;
  }
}

PYBIND11_MODULE(_linregc, module) {
  auto& divergence = pybind11::register_local_exception<linregc::DivergenceError>(
      module, "DivergenceError", PyExc_ValueError);
  divergence.attr("__module__") = "linregc";
  divergence.attr("__doc__") = "The learning rate is too large for gradient descent to converge.";
  module.def("instruction_set", &linregc::instruction_set);
  module.def("default_threads", &linregc::default_threads);
  linregc::bindings::bind_least_squares(module);
  linregc::bindings::bind_predict(module);
}
