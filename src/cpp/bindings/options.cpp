#include "bindings/options.hpp"

#include <algorithm>
#include <limits>

#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

bool equals(py::handle value, const char* text) {
  return PyUnicode_Check(value.ptr()) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
}

std::vector<Index> to_indices(py::handle array) {
  const auto rows = contiguous<Index>(array);
  return {rows.data(), rows.data() + rows.size()};
}

}  // namespace

std::string_view text_of(py::handle key) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(key.ptr(), &size);
  if (text == nullptr) throw py::error_already_set();
  return {text, static_cast<std::size_t>(size)};
}

void GivenOption::read(bool& field) const {
  field = value_.equal(py::bool_(true));
  if (!field && !value_.equal(py::bool_(false))) throw py::type_error(complaint("True or False"));
}

void GivenOption::read(double& field) const {
  field = PyFloat_AsDouble(value_.ptr());
  if (PyErr_Occurred() != nullptr) throw py::type_error(complaint("a number"));
}

void GivenOption::read(Index& field) const {
  if (PyIndex_Check(value_.ptr()) == 0 || PyBool_Check(value_.ptr()))
    throw py::type_error(complaint("an integer"));
  field = PyLong_AsLongLong(value_.ptr());
  if (PyErr_Occurred() != nullptr) throw py::value_error(complaint("an integer below 2**63"));
}

void GivenOption::read(std::uint64_t& field) const {
  const auto integer = py::reinterpret_steal<py::object>(PyNumber_Index(value_.ptr()));
  if (!integer) throw py::type_error(complaint("an integer"));
  field = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() != nullptr) throw py::value_error(complaint("from 0 to 2**64 - 1"));
}

void GivenOption::read(std::vector<double>& field) const { field = to_vector(value_); }

void GivenOption::read(std::vector<Index>& field) const {
  field = value_.cast<std::vector<Index>>();
}

void GivenOption::read(std::vector<const Index*>& field) const {
  for (const py::handle column : value_) {
    if (!py::isinstance<py::array_t<Index, py::array::c_style>>(column) ||
        py::reinterpret_borrow<py::array>(column).size() != rows_)
      throw py::value_error(std::string(name_) + " must have a key for each row of X");
    field.push_back(static_cast<const Index*>(py::reinterpret_borrow<py::array>(column).data()));
  }
}

void GivenOption::read(const Index*& field) const {
  std::vector<const Index*> columns;
  read(columns);
  if (columns.size() != 1) throw py::value_error(complaint("one column of keys"));
  field = columns[0];
}

void GivenOption::read(std::vector<TrainAndTest>& field) const {
  for (const py::handle pair : value_)
    field.push_back({to_indices(pair[py::int_(0)]), to_indices(pair[py::int_(1)])});
}

void GivenOption::read(int& field, lists::ThreadCount /*rule*/) const {
  if (value_.is_none()) return;
  Index count = 0;
  read(count);
  if (count < 1) throw py::value_error(complaint("at least 1"));
  field = static_cast<int>(std::min<Index>(count, std::numeric_limits<int>::max()));
}

void GivenOption::read(Index& field, lists::NotNegative /*rule*/) const {
  read(field);
  if (field < 0)
    throw py::value_error(std::string(name_) + " must be at least 0, not " + std::to_string(field));
}

void GivenOption::read(double& field, lists::NoneIsDefault /*rule*/) const {
  if (!value_.is_none()) read(field);
}

void GivenOption::read(std::optional<double>& field, lists::Automatic /*rule*/) const {
  if (py::isinstance<py::str>(value_)) {
    position_among({"auto"}, "a number");  // refuses any other word
  } else {
    read(field.emplace());
  }
}

void GivenOption::read(LinearModel& field, const lists::WeightsOr& rule) const {
  if (py::isinstance<py::tuple>(value_)) {
    field = to_model(value_[py::int_(0)], value_[py::int_(1)]);
    return;
  }
  const int position = position_among(rule.names, "weights");
  if (rule.start != nullptr) *rule.start = static_cast<Start>(position);
}

int GivenOption::position_among(std::initializer_list<const char*> names,
                                const char* alternative) const {
  int position = 0;
  for (const char* name : names) {
    if (equals(value_, name)) return position;
    ++position;
  }
  std::string rule;
  for (const char* name : names)
    rule += (rule.empty() ? "one of '" : ", '") + std::string(name) + "'";
  if (alternative == nullptr) throw py::value_error(complaint(rule));
  throw py::value_error(complaint(rule, ", if not " + std::string(alternative) + ","));
}

std::string GivenOption::complaint(const std::string& rule, const std::string& aside) const {
  PyErr_Clear();
  return name_ + aside + " must be " + rule + ", not " + std::string(py::repr(value_));
}

}  // namespace linregc::bindings
