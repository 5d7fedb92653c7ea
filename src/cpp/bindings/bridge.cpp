#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{180};

void take_gil(PyThreadState* thread) {
  sleeping_at_exit([&] { PyEval_RestoreThread(thread); });
}

}  // namespace

void run_without_gil(const std::function<void()>& call) {
  PyThreadState* thread = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    call();
  } catch (...) {
    error = std::current_exception();
  }
  take_gil(thread);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  if (error) std::rethrow_exception(error);
}

RunOptions interruptible(py::handle progress) {
  RunOptions options;
  using Clock = std::chrono::steady_clock;
  options.progress = [progress, thread = PyThreadState_Get(), due = Clock::time_point()](
                         Index done, Index total) mutable {
    if (done == total && progress.is_none()) return true;
    take_gil(thread);
    // The plain C API: no destructor may touch Python between here and the sleep.
    sleeping_at_exit([&] {
      if (PyErr_CheckSignals() != 0 || progress.is_none()) return;
      if (done != total && Clock::now() < due) return;
      Py_XDECREF(PyObject_CallFunction(progress.ptr(), "LL", static_cast<long long>(done),
                                       static_cast<long long>(total)));
      due = Clock::now() + kProgressInterval;
    });
    const bool go_on = PyErr_Occurred() == nullptr;
    PyEval_SaveThread();
    return go_on;
  };
  return options;
}

py::object per_target(const std::vector<double>& values, bool flat) {
  if (flat) return py::float_(values[0]);
  return frozen_array(values, {static_cast<py::ssize_t>(values.size())});
}

py::array per_coefficient(const std::vector<double>& values, Index targets, bool flat) {
  const auto size = static_cast<py::ssize_t>(values.size());
  return flat ? frozen_array(values, {size}) : frozen_array(values, {targets, size / targets});
}

std::vector<double> to_vector(py::handle array) {
  const auto values = contiguous<double>(array);
  return {values.data(), values.data() + values.size()};
}

LinearModel to_model(py::handle coef, py::handle intercept) {
  return {to_vector(coef), to_vector(intercept)};
}

Accumulator to_accumulator(py::handle state) {
  const std::vector<double> values = to_vector(state);
  return Accumulator::import_state(values.data(), static_cast<Index>(values.size()));
}

}  // namespace linregc::bindings
