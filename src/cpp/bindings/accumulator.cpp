// Python holds an accumulator as its exported state, an array that it can save and pickle.
#include "bindings/bridge.hpp"

namespace linregc::bindings {
namespace {

Accumulator from_state(py::handle state) {
  const std::vector<double> values = to_vector(state);
  return Accumulator::import_state(values.data(), static_cast<Index>(values.size()));
}

py::array summarise(py::handle X, py::handle y, py::handle sample_weight, py::handle threads,
                    py::handle progress) {
  const Borrowed features(X);
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  UpdateOptions options;
  options.sample_weight = weights.view;
  set_run_options(options, threads, progress);
  Accumulator chunk;
  without_gil([&] { chunk.update(features.view, targets.view, options); });
  return to_array(chunk.export_state());
}

py::array merged(py::handle a, py::handle b) {
  Accumulator sum = from_state(a);
  sum.merge(from_state(b));
  return to_array(sum.export_state());
}

// `columns` is a table of no rows, for its names.
py::dict solve(py::handle state, py::handle columns, bool flat, py::handle alpha,
               py::handle fit_intercept) {
  const Accumulator accumulator = from_state(state);
  const Borrowed named(columns);
  SolveOptions options;
  static_cast<RunOptions&>(options) = interruptible();
  options.alpha = real_option("alpha", alpha);
  options.fit_intercept = flag_option("fit_intercept", fit_intercept);
  if (named.view.cols == accumulator.features()) options.names = named.view.names;
  return to_dict(without_gil([&] { return accumulator.solve(options); }), options.alpha,
                 options.fit_intercept, flat);
}

py::dict cross_validate(py::handle X, py::handle y, py::handle sample_weight, py::handle alphas,
                        py::handle folds, py::handle fit_intercept, py::handle threads,
                        py::handle progress) {
  const Borrowed features(X);
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  const std::vector<double> candidates = to_vector(alphas);
  RidgeCvOptions options;
  Keys labels;
  if (py::isinstance<py::array>(folds)) {
    labels = contiguous<Index>(folds);
    if (labels.size() != features.view.rows)
      throw py::value_error("folds must have a label for each row of X");
    options.fold_labels = labels.data();
  } else {
    options.folds = integer_option("folds", folds);
  }
  options.sample_weight = weights.view;
  options.fit_intercept = flag_option("fit_intercept", fit_intercept);
  set_run_options(options, threads, progress);
  const RidgeCvFit fit =
      without_gil([&] { return ridge_cv(features.view, targets.view, candidates, options); });
  py::dict out = to_dict(fit, fit.alpha, options.fit_intercept, targets.flat);
  out["alphas"] = frozen_array(candidates, {static_cast<Index>(candidates.size())});
  out["cv_error"] = frozen_array(fit.cv_error, {static_cast<Index>(candidates.size())});
  return out;
}

}  // namespace

void bind_accumulator(py::module_& module) {
  module.def("empty_state", [] { return to_array(Accumulator().export_state()); });
  module.def("summarise", &summarise);
  module.def("merge", &merged);
  module.def("state_sizes", [](py::handle state) {
    const Accumulator accumulator = from_state(state);
    return py::make_tuple(accumulator.features(), accumulator.targets(), accumulator.n_samples());
  });
  module.def("solve", &solve);
  module.def("ridge_cv", &cross_validate);
}

}  // namespace linregc::bindings
