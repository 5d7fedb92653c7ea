// The core's view of what Python hands over: the types of linregc._input.views.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <string>
#include <vector>

#include "linregc/table.hpp"

namespace linregc::bindings {

// A view of a Table, of a bare array, or of None (a view that is not given). It copies no data, and
// lasts as long as this object and its argument do.
class Borrowed {
 public:
  explicit Borrowed(pybind11::handle table);
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() = default;

  MatrixView view;
  bool flat = false;  // the data have one dimension

 private:
  void borrow_values(pybind11::handle values);

  std::optional<Table> parts_;
  std::vector<std::string> names_;
  std::vector<const char*> name_pointers_;
  std::vector<double> epsilon_;
};

}  // namespace linregc::bindings
