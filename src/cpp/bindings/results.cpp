#include "bindings/results.hpp"

namespace linregc::bindings {
namespace {

py::dict copy_of(py::handle dict) {
  auto copy = py::reinterpret_steal<py::dict>(PyDict_Copy(dict.ptr()));
  if (!copy) throw py::error_already_set();
  return copy;
}

// As _warnings.py knows them.
const char* name_of(WarningKind kind) {
  switch (kind) {
    case WarningKind::rank:
      return "rank";
    case WarningKind::accuracy:
      return "accuracy";
    case WarningKind::convergence:
      return "convergence";
    case WarningKind::separation:
      return "separation";
    case WarningKind::weak_instruments:
      return "weak_instruments";
  }
  return "";
}

const char* name_of_errors(const Estimates& fit) {
  if (fit.clusters.empty()) return lists::kCovariances.begin()[static_cast<int>(fit.covariance)];
  return fit.covariance == Covariance::hc3 ? "jackknife" : "cluster";
}

// AIC or BIC, shaped like the likelihood.
py::object criterion(const Estimates& fit, double (Estimates::*of_column)(Index) const, bool flat) {
  if (flat) return py::float_((fit.*of_column)(0));
  std::vector<double> values(fit.log_likelihood.size());
  for (Index column = 0; column < static_cast<Index>(values.size()); ++column)
    values[column] = (fit.*of_column)(column);
  return per_target(values, false);
}

}  // namespace

ResultWriter::ResultWriter(ResultKeys& kind)
    : kind_(&kind), result_(kind.blank ? copy_of(kind.blank) : py::dict()) {}

void ResultWriter::set(const char* name, const py::object& value) {
  if (next_ == kind_->keys.size()) kind_->keys.push_back(py::str(name).release());
  if (PyDict_SetItem(result_.ptr(), kind_->keys[next_].ptr(), value.ptr()) != 0)
    throw py::error_already_set();
  ++next_;
}

py::dict ResultWriter::finish() {
  if (!kind_->blank) {
    py::dict blank;
    for (const py::handle key : kind_->keys) blank[key] = py::none();
    kind_->blank = blank.release();
  }
  return std::move(result_);
}

void set_estimates(ResultWriter& out, Estimates& fit, FlatAxes flat, Index roots, Index width) {
  const Index height = static_cast<Index>(fit.uncertainty.root.size()) / (roots * width);
  out.set("coef", per_coefficient(fit.coef, fit.targets(), flat.targets));
  out.set("intercept", per_target(fit.intercept, flat.targets));
  out.set("stderr", per_coefficient(fit.coef_stderr, fit.targets(), flat.targets));
  out.set("intercept_stderr", per_target(fit.intercept_stderr, flat.targets));
  out.set("log_likelihood", per_target(fit.log_likelihood, flat.columns_of_y));
  out.set("aic", criterion(fit, &Estimates::aic, flat.columns_of_y));
  out.set("bic", criterion(fit, &Estimates::bic, flat.columns_of_y));
  out.set("n_samples", py::int_(fit.n_samples));
  out.set("n_parameters", py::int_(fit.parameters));
  out.set("degrees_of_freedom", py::int_(fit.degrees_of_freedom));
  out.set("test_degrees_of_freedom", py::float_(fit.test_degrees_of_freedom));
  out.set("n_clusters", to_tuple(fit.clusters));
  out.set("lags", py::int_(fit.lags));
  out.set("n_times", py::int_(fit.times));
  out.set("n_units", py::int_(fit.units));
  out.set("covariance", py::str(name_of_errors(fit)));
  out.set("weight_kind", py::str(lists::kWeightKinds.begin()[static_cast<int>(fit.weight_kind)]));
  out.set("single_cluster_columns", to_tuple(fit.single_cluster_columns));
  out.set("dependent_columns", to_tuple(fit.dependent_columns));
  out.set("_root", handed_over(fit.uncertainty.root, {roots, height, width}));
  out.set("_own", rows_or_none(fit.uncertainty.own, fit.features()));
  out.set("_negative_rows", py::int_(fit.uncertainty.negative_rows));
}

void set_likelihood(ResultWriter& out, const LikelihoodFit& fit) {
  out.set("n_iterations", py::int_(fit.n_iterations));
  out.set("converged", py::bool_(fit.converged));
  out.set("separated", py::bool_(fit.separated));
  out.set("separating_columns", to_tuple(fit.separating_columns));
}

void add_effects(const py::dict& result, const std::vector<Effects>& effects,
                 const std::vector<double>& separate_parts, Index targets, bool flat) {
  py::list pairs;
  Index levels = 0;
  for (const Effects& each : effects) {
    pairs.append(py::make_tuple(to_array(each.rows), per_coefficient(each.values, targets, flat)));
    levels += static_cast<Index>(each.rows.size());
  }
  result["_separate_parts"] = rows_or_none(separate_parts, levels);
  result["effects"] = pairs;
}

void add_absorbed(const py::dict& result, const LikelihoodFit& fit) {
  if (fit.effects.empty()) return;
  add_effects(result, fit.effects, fit.separate_parts, 1, true);
  result["base_columns"] = to_tuple(fit.base_columns);
  const auto levels = static_cast<Index>(fit.precedence.size());
  result["_precedence"] =
      levels == 0 ? py::object(py::none()) : frozen_array(fit.precedence, {levels});
  result["n_uninformative"] = fit.uninformative_rows;
}

py::object rows_or_none(const std::vector<double>& values, Index width) {
  if (values.empty() || width == 0) return py::none();
  return frozen_array(values, {static_cast<Index>(values.size()) / width, width});
}

void add_warnings(const py::dict& result, const Warnings& fit) {
  if (fit.warnings.empty()) return;
  py::list warnings;
  for (const Warning& each : fit.warnings)
    warnings.append(py::make_tuple(name_of(each.kind), each.message));
  result["warnings"] = warnings;
}

py::tuple to_tuple(const std::vector<Index>& values) {
  py::tuple tuple(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) tuple[i] = py::int_(values[i]);
  return tuple;
}

}  // namespace linregc::bindings
