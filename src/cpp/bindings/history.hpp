// The steps of an iterative fit, as the attributes of a Python History.
#pragma once

#include <vector>

#include "bindings/bridge.hpp"

namespace linregc::bindings {

// It takes the history's arrays.
inline py::object history_or_none(History& history, Index targets, bool flat) {
  const auto steps = static_cast<py::ssize_t>(history.in_sample_error.size());
  if (steps == 0) return py::none();
  const Index features = history.steps.features();
  std::vector<Py_intptr_t> shape{steps};
  if (!flat) shape.push_back(targets);
  py::dict record;
  record["intercept"] = handed_over(history.steps.intercept, shape);
  shape.push_back(features);
  record["coef"] = handed_over(history.steps.coef, shape);
  record["in_sample_error"] = handed_over(history.in_sample_error, {steps});
  record["best"] =
      history.best.empty() ? py::object(py::none()) : frozen_array(history.best, {steps});
  return record;
}

}  // namespace linregc::bindings
