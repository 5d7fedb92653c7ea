#include "bindings/bridge.hpp"

#include <algorithm>
#include <limits>

namespace linregc::bindings {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{180};

template <class T>
MatrixView view_of(const py::array& array) {
  constexpr auto size = static_cast<py::ssize_t>(sizeof(T));
  const bool flat = array.ndim() == 1;
  return {static_cast<const T*>(array.data()), array.shape(0), flat ? 1 : array.shape(1),
          array.strides(0) / size, flat ? 1 : array.strides(1) / size};
}

std::string complaint(const char* name, const std::string& rule, py::handle value) {
  PyErr_Clear();
  return std::string(name) + " must be " + rule + ", not " + std::string(py::repr(value));
}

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

Borrowed::Borrowed(py::handle table) {
  if (table.is_none()) return;
  const bool bare = !py::isinstance<py::tuple>(table);
  const auto field = [&](int i) { return py::handle(PyTuple_GetItem(table.ptr(), i)); };
  const auto array = (bare ? table : field(0)).cast<py::array>();
  const py::dtype dtype = array.dtype();
  const bool aligned = (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0;
  if (array.ndim() < 1 || array.ndim() > 2 || !aligned ||
      (dtype.char_() != 'd' && dtype.char_() != 'f')) {
    throw py::type_error("expected an aligned float64 or float32 array of 1 or 2 dimensions");
  }
  view = dtype.char_() == 'd' ? view_of<double>(array) : view_of<float>(array);
  flat = array.ndim() == 1;
  if (bare) return;
  if (!field(1).is_none()) {
    for (const py::handle name : field(1)) {
      names_.push_back(name.attr("encode")("utf-8", "backslashreplace").cast<std::string>());
    }
    names_.resize(view.cols);
    for (const std::string& name : names_) name_pointers_.push_back(name.c_str());
    view.names = name_pointers_.data();
  }
  if (!field(2).is_none()) {
    epsilon_ = to_vector(field(2));
    epsilon_.resize(view.cols);
    view.epsilon = epsilon_.data();
  }
}

double real_option(const char* name, py::handle value) {
  const double real = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() != nullptr) throw py::type_error(complaint(name, "a number", value));
  return real;
}

Index integer_option(const char* name, py::handle value) {
  if (PyIndex_Check(value.ptr()) == 0 || PyBool_Check(value.ptr())) {
    throw py::type_error(complaint(name, "an integer", value));
  }
  const Index integer = PyLong_AsLongLong(value.ptr());
  if (PyErr_Occurred() != nullptr)
    throw py::value_error(complaint(name, "an integer below 2**63", value));
  return integer;
}

std::uint64_t seed_option(py::handle value) {
  const auto integer = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
  if (!integer) throw py::type_error(complaint("seed", "an integer", value));
  const std::uint64_t seed = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() != nullptr)
    throw py::value_error(complaint("seed", "from 0 to 2**64 - 1", value));
  return seed;
}

bool flag_option(const char* name, py::handle value) {
  if (value.equal(py::bool_(true))) return true;
  if (value.equal(py::bool_(false))) return false;
  throw py::type_error(complaint(name, "True or False", value));
}

int choice_option(const char* name, py::handle value, std::initializer_list<const char*> choices) {
  int position = 0;
  for (const char* choice : choices) {
    if (PyUnicode_Check(value.ptr()) &&
        PyUnicode_CompareWithASCIIString(value.ptr(), choice) == 0) {
      return position;
    }
    ++position;
  }
  std::string rule;
  for (const char* choice : choices)
    rule += (rule.empty() ? "one of '" : ", '") + std::string(choice) + "'";
  throw py::value_error(complaint(name, rule, value));
}

void set_run_options(RunOptions& options, py::handle threads, py::handle progress) {
  if (!threads.is_none()) {
    const Index count = integer_option("threads", threads);
    if (count < 1) throw py::value_error(complaint("threads", "at least 1", threads));
    options.threads = static_cast<int>(std::min<Index>(count, std::numeric_limits<int>::max()));
  }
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
}

RunOptions interruptible(py::handle threads) {
  RunOptions options;
  set_run_options(options, threads, py::none());
  return options;
}

void set_regression_options(RegressionOptions& options, const Borrowed& weights, py::handle alpha,
                            py::handle fit_intercept) {
  options.sample_weight = weights.view;
  options.alpha = real_option("alpha", alpha);
  options.fit_intercept = flag_option("fit_intercept", fit_intercept);
}

void set_warning(const py::dict& result, const std::string& warning) {
  if (!warning.empty()) result["warning"] = warning;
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

}  // namespace linregc::bindings
