// The one way that results cross to Python: as a dict, whose keys are the fit's attributes.
#pragma once

#include <vector>

#include "bindings/bridge.hpp"

namespace linregc::bindings {

// What every result of one kind shares. Keep it in a static variable; it is never freed.
struct ResultKeys {
  std::vector<py::handle> keys;
  py::handle blank;  // a dict of them all, once the first result is finished
};

// Writes a result that has the same keys, in the same order, every time. It starts from a copy of
// the blank dict. That saves making the keys and growing the dict, which a small fit would notice.
class ResultWriter {
 public:
  explicit ResultWriter(ResultKeys& kind);

  void set(const char* name, const py::object& value);
  // The caller may then add the keys that only some results have.
  py::dict finish();

 private:
  ResultKeys* kind_;
  py::dict result_;
  std::size_t next_ = 0;
};

// Which axes a fit's arrays lack in Python.
struct FlatAxes {
  bool targets;       // of the coefficients
  bool columns_of_y;  // of the likelihood
};

// The attributes of Python's Estimates. Its root of the covariance is moved out of `fit`, as
// `roots` matrices of `width` columns.
void set_estimates(ResultWriter& out, Estimates& fit, FlatAxes flat, Index roots, Index width);

// The attributes of a Python LeastSquaresFit.
py::dict least_squares_attributes(LeastSquaresFit& fit, double alpha, bool fit_intercept,
                                  bool positive, bool flat);

// Those of its convergence and its separation.
void set_likelihood(ResultWriter& out, const LikelihoodFit& fit);

// Adds "effects", with a pair of (rows, values) for each factor, and "_separate_parts".
void add_effects(const py::dict& result, const std::vector<Effects>& effects,
                 const std::vector<double>& separate_parts, Index targets, bool flat);
// Adds those, "base_columns", "_precedence" and "n_uninformative", if the fit has absorbed any
// factors.
void add_absorbed(const py::dict& result, const LikelihoodFit& fit);

py::object rows_or_none(const std::vector<double>& values, Index width);

// Adds "warnings", a list of (kind, message), unless there is nothing to warn of.
void add_warnings(const py::dict& result, const Warnings& fit);

py::tuple to_tuple(const std::vector<Index>& values);

}  // namespace linregc::bindings
