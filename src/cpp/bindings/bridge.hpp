// The recipe of every fit, f(data..., options, progress): borrow the arrays, read the options, run
// the core without the GIL, and hand its result back as a dict of read-only arrays and numbers.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bindings/borrowed.hpp"
#include "bindings/options.hpp"
#include "linregc/linregc.hpp"

namespace linregc::bindings {

using Keys = py::array_t<Index, py::array::c_style | py::array::forcecast>;

// Options whose callback answers Ctrl-C and passes progress on to `progress` (None or a callable),
// which must outlive them. They are for a call inside without_gil, on this thread.
RunOptions interruptible(py::handle progress = Py_None);

// The options in the dict, with the callback of interruptible().
template <class Options>
Options interruptible_options(const py::dict& given, py::handle progress = Py_None,
                              Index rows = 0) {
  auto options = read_options<Options>(given, rows);
  options.progress = interruptible(progress).progress;
  return options;
}

// The arguments of a regression.
struct TrainingData {
  TrainingData(py::handle features, py::handle targets, py::handle sample_weight)
      : X(features), y(targets), weights(sample_weight) {}

  Borrowed X, y, weights;

  // The options in the dict, with these weights.
  template <class Options>
  [[nodiscard]] Options options(const py::dict& given, py::handle progress = Py_None) const {
    auto out = interruptible_options<Options>(given, progress, X.view.rows);
    out.sample_weight = weights.view;
    return out;
  }
};

// Runs a call that may wait for the GIL. Once the interpreter is exiting, Python before 3.14 ends
// a daemon thread there by unwinding its stack, which C++ frames do not survive. The thread sleeps
// until the process ends instead, as it does in later versions.
template <class Call>
auto sleeping_at_exit(const Call& call) {
  try {
    return call();
  } catch (...) {
    if (std::current_exception()) throw;  // that unwinding is no C++ exception
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// The values of an array, converted if need be, during which NumPy releases the GIL.
template <class T>
auto contiguous(py::handle array) {
  const auto values = py::reinterpret_borrow<py::object>(array);
  return sleeping_at_exit(
      [&] { return py::array_t<T, py::array::c_style | py::array::forcecast>(values); });
}

// Releases the GIL around `call`, and raises any Python error that its progress callback left.
void run_without_gil(const std::function<void()>& call);

template <class Call>
auto without_gil(const Call& call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    run_without_gil(std::cref(call));
  } else {
    std::optional<decltype(call())> result;
    run_without_gil([&] { result.emplace(call()); });
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): just set
  }
}

// A read-only copy. pybind11's constructors would allocate vectors for the shape and the strides.
template <class T, class Shape = std::initializer_list<Py_intptr_t>>
py::array frozen_array(const std::vector<T>& values, const Shape& shape) {
  const auto& numpy = py::detail::npy_api::get();
  auto array = py::reinterpret_steal<py::array>(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, py::dtype::of<T>().release().ptr(), static_cast<int>(shape.size()),
      std::data(shape), nullptr, nullptr, 0, nullptr));
  if (!array) throw py::error_already_set();
  std::copy(values.begin(), values.end(), static_cast<T*>(array.mutable_data()));
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

// The same, but many values are moved into the array and not copied.
template <class Shape = std::initializer_list<Py_intptr_t>>
py::array handed_over(std::vector<double>& values, const Shape& shape) {
  constexpr std::size_t kFewestToMove = 4096;  // below this, a copy costs less than a capsule
  if (values.size() < kFewestToMove) return frozen_array(values, shape);
  auto owner = std::make_unique<std::vector<double>>(std::move(values));
  const double* first = owner->data();
  const py::capsule base(owner.get(),
                         [](void* held) { delete static_cast<std::vector<double>*>(held); });
  static_cast<void>(owner.release());  // NOLINT(bugprone-unused-return-value): the capsule has it
  py::array array = py::array_t<double>(shape, first, base);
  array.attr("setflags")(py::arg("write") = false);
  return array;
}

template <class T>
py::array to_array(const std::vector<T>& values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// Results for each target lose that axis when y was flat: a float, and an array of (features,).
py::object per_target(const std::vector<double>& values, bool flat);
py::array per_coefficient(const std::vector<double>& values, Index targets, bool flat);

// The values of an array of float64, in C order.
std::vector<double> to_vector(py::handle array);
LinearModel to_model(py::handle coef, py::handle intercept);
// Python holds an accumulator as its exported state, an array that it can save and pickle.
Accumulator to_accumulator(py::handle state);

// Each adds one file's functions to the extension.
void bind_least_squares(py::module_& module);
void bind_accumulator(py::module_& module);
void bind_iterative(py::module_& module);
void bind_many_fits(py::module_& module);
void bind_tables(py::module_& module);
void bind_predict(py::module_& module);
void bind_inference(py::module_& module);
void bind_logistic(py::module_& module);
void bind_glm(py::module_& module);
void bind_iv(py::module_& module);
void bind_robust(py::module_& module);
void bind_lasso(py::module_& module);

}  // namespace linregc::bindings
