// A column of Polars or Arrow, read in place through the Arrow C stream interface.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <vector>

#include "linregc/table.hpp"

namespace linregc::bindings {

struct ArrowArray;

// Numbers, booleans, or a dictionary's codes. It keeps their memory alive.
class ArrowColumn {
 public:
  // Takes what a column's __arrow_c_stream__ returned.
  explicit ArrowColumn(const pybind11::capsule& capsule);

  [[nodiscard]] const Column& column() const { return column_; }

 private:
  std::vector<std::shared_ptr<ArrowArray>> arrays_;
  Column column_;
};

}  // namespace linregc::bindings
