// The private extension linregc._linregc: its errors and runtime controls.
#include "bindings/bridge.hpp"
#include "runtime/parallel_time.hpp"
#include "runtime/switches.hpp"

namespace {

void bind_switches(const pybind11::module_& module) {
  using linregc::Switch;
  using namespace linregc::switches;
  pybind11::class_<Switch>(module, "Switch", pybind11::module_local())
      .def_property("limit", &Switch::limit, &Switch::set_limit)
      .def_property_readonly("was_kept", &Switch::was_kept)
      .def_property_readonly("was_exceeded", &Switch::was_exceeded);
  const pybind11::dict by_name;
  for (Switch* each : {&dummies_as_dense,
                       &columns_without_repacking,
                       &sparse_cross_products,
                       &levels_without_elimination,
                       &level_pairs_in_table,
                       &wide_loss_from_moments,
                       &dummies_to_centre,
                       &targets_without_packing,
                       &products_in_double_double,
                       &factor_in_double_double,
                       &wide_by_columns,
                       &wide_standard_errors,
                       &ridge_in_float64,
                       &alphas_by_factors,
                       &ridge_cv_by_rows,
                       &levels_for_exact_rank,
                       &work_for_dense_rank,
                       &levels_without_forming,
                       &levels_in_full_columns,
                       &steps_before_eliminating,
                       &fill_per_entry,
                       &levels_to_leave_out,
                       &wide_lasso_by_columns,
                       &single_lasso_by_columns,
                       &levels_per_lasso_column,
                       &sweeps_for_active_set,
                       &entries_without_working_set,
                       &parameters_to_factor,
                       &passes_for_hessian,
                       &cycles_for_hessian,
                       &sample_too_small,
                       &whole_block,
                       &partial_block,
                       &passes_for_block,
                       &quantile_rows_per_column,
                       &quantile_columns_by_pivots,
                       &group_rows_in_lanes,
                       &group_features_in_lanes,
                       &window_features_in_lanes,
                       &short_window_features_in_lanes,
                       &window_heads_at_once,
                       &work_in_lanes,
                       &screened_columns,
                       &gap_without_screen})
    by_name[each->name()] = pybind11::cast(each, pybind11::return_value_policy::reference);
  module.attr("SWITCHES") = by_name;
}

}  // namespace

PYBIND11_MODULE(_linregc, module) {
  const auto& divergence = pybind11::register_local_exception<linregc::DivergenceError>(
      module, "DivergenceError", PyExc_ValueError);
  divergence.attr("__module__") = "linregc";
  divergence.attr("__doc__") =
      "The learning rate is too large for gradient descent to converge.\n\n"
      "Its `history` has the first epochs, which `plot.history` and `plot.loss_surface` draw.";
  divergence.attr("history") = pybind11::none();
  module.attr("__version__") = linregc::version();
  module.def("instruction_set", &linregc::instruction_set);
  module.def("default_threads", &linregc::default_threads);
  module.def("set_thread_limit", &linregc::set_thread_limit);
  module.def("parallel_nanoseconds", [] {
    using namespace linregc::parallel_time;
    return pybind11::make_tuple(nanoseconds.load(), nanoseconds_over_threads.load());
  });
  module.attr("OPTION_NAMES") = pybind11::dict();
  bind_switches(module);
  linregc::bindings::bind_least_squares(module);
  linregc::bindings::bind_accumulator(module);
  linregc::bindings::bind_iterative(module);
  linregc::bindings::bind_many_fits(module);
  linregc::bindings::bind_tables(module);
  linregc::bindings::bind_predict(module);
  linregc::bindings::bind_inference(module);
  linregc::bindings::bind_logistic(module);
  linregc::bindings::bind_glm(module);
  linregc::bindings::bind_iv(module);
  linregc::bindings::bind_robust(module);
  linregc::bindings::bind_lasso(module);
}
