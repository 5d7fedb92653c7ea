// The one way that options cross from Python: in a dict, read by name.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "linregc/common.hpp"

namespace linregc::bindings {

namespace py = pybind11;

// A value of the wrong kind raises a TypeError or ValueError that names its option.
class Options : public py::object {
 public:
  // NOLINTNEXTLINE(misc-explicit-constructor): pybind11's macro declares them
  PYBIND11_OBJECT_DEFAULT(Options, py::object, PyDict_Check)

  // A scan, because a hashed lookup would first have to allocate its key.
  py::handle get(const char* name) const {
    for (const auto [key, value] : py::reinterpret_borrow<py::dict>(*this))
      if (equals(key, name)) return value;
    throw py::key_error(name);
  }

  // For an option that is left out when it is not wanted.
  bool has(const char* name) const {
    const auto all = py::reinterpret_borrow<py::dict>(*this);
    return std::any_of(all.begin(), all.end(),
                       [&](const auto& item) { return equals(item.first, name); });
  }

  double real(const char* name) const {
    const double real = PyFloat_AsDouble(get(name).ptr());
    if (PyErr_Occurred() != nullptr) throw py::type_error(complaint(name, "a number", get(name)));
    return real;
  }

  Index integer(const char* name) const {
    const py::handle value = get(name);
    if (PyIndex_Check(value.ptr()) == 0 || PyBool_Check(value.ptr()))
      throw py::type_error(complaint(name, "an integer", value));
    const Index integer = PyLong_AsLongLong(value.ptr());
    if (PyErr_Occurred() != nullptr)
      throw py::value_error(complaint(name, "an integer below 2**63", value));
    return integer;
  }

  std::optional<Index> integer_or_none(const char* name) const {
    return get(name).is_none() ? std::nullopt : std::optional(integer(name));
  }

  bool flag(const char* name) const {
    const py::handle value = get(name);
    if (value.equal(py::bool_(true))) return true;
    if (value.equal(py::bool_(false))) return false;
    throw py::type_error(complaint(name, "True or False", value));
  }

  // The value's position among `choices`. `other` says what else the option could have been.
  int choice(const char* name, std::initializer_list<const char*> choices,
             const char* other = nullptr) const {
    const py::handle value = get(name);
    for (const char* const& choice : choices)
      if (equals(value, choice)) return static_cast<int>(&choice - choices.begin());
    std::string rule;
    for (const char* choice : choices)
      rule += (rule.empty() ? "one of '" : ", '") + std::string(choice) + "'";
    const std::string aside = other == nullptr ? "" : ", if not " + std::string(other) + ",";
    throw py::value_error(complaint(name + aside, rule, value));
  }

  [[nodiscard]] std::uint64_t seed() const {
    const py::handle value = get("seed");
    const auto integer = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
    if (!integer) throw py::type_error(complaint("seed", "an integer", value));
    const std::uint64_t seed = PyLong_AsUnsignedLongLong(integer.ptr());
    if (PyErr_Occurred() != nullptr)
      throw py::value_error(complaint("seed", "from 0 to 2**64 - 1", value));
    return seed;
  }

  [[nodiscard]] int threads() const {
    const std::optional<Index> count = integer_or_none("threads");
    if (!count) return RunOptions().threads;
    if (*count < 1) throw py::value_error(complaint("threads", "at least 1", get("threads")));
    return static_cast<int>(std::min<Index>(*count, std::numeric_limits<int>::max()));
  }

 private:
  static std::string complaint(const std::string& name, const std::string& rule, py::handle value) {
    PyErr_Clear();
    return name + " must be " + rule + ", not " + std::string(py::repr(value));
  }

  static bool equals(py::handle value, const char* text) {
    return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
  }
};

}  // namespace linregc::bindings
