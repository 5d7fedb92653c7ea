// Generalised linear models.
#include "bindings/in_parts.hpp"
#include "models/glm/elsewhere.hpp"
#include "models/in_parts/in_parts.hpp"

namespace linregc::bindings {
namespace {

// A tuple of the trials, the offset and the exposure, of which each may be None.
struct FamilyColumns {
  explicit FamilyColumns(const py::tuple& columns)
      : trials(columns[0]), offset(columns[1]), exposure(columns[2]) {}

  void give_to(FamilyOptions& options) const {
    options.trials = trials.view;
    options.offset = offset.view;
    options.exposure = exposure.view;
  }

  Borrowed trials, offset, exposure;
};

// The attributes of a Python GlmFit.
py::dict glm_attributes(GlmFit& fit, const GlmOptions& options) {
  const Index d = fit.features();
  const Uncertainty& uncertainty = fit.uncertainty;
  static ResultKeys keys;
  ResultWriter writer(keys);
  set_estimates(writer, fit, {/*targets=*/true, /*columns_of_y=*/true}, /*roots=*/1, d + 1);
  set_likelihood(writer, fit);
  writer.set("alpha", py::float_(options.alpha));
  writer.set("fit_intercept", py::bool_(options.fit_intercept && options.absorb.empty()));
  writer.set("link", py::str(lists::kLinks.begin()[static_cast<int>(fit.link)]));
  writer.set("in_sample_error", py::float_(fit.in_sample_error));
  writer.set("deviance", py::float_(fit.deviance));
  writer.set("null_deviance", py::float_(fit.null_deviance));
  writer.set("dispersion", py::float_(fit.dispersion));
  writer.set("n_uninformative", py::int_(fit.uninformative_rows));
  writer.set("theta", py::float_(fit.theta));
  writer.set("_centre", frozen_array(uncertainty.centre, {d}));
  writer.set("_scale", py::float_(uncertainty.scale[0]));
  writer.set("_constraints", rows_or_none(uncertainty.constraints, d + 2));
  writer.set("_resolution", rows_or_none(uncertainty.resolution, d + 1));
  py::dict out = writer.finish();
  add_absorbed(out, fit);
  add_warnings(out, fit);
  return out;
}

py::dict fit_glm(py::handle X, py::handle y, py::handle sample_weight, const py::tuple& columns,
                 const py::dict& given, py::handle progress) {
  const TrainingData data{X, y, sample_weight};
  const FamilyColumns family(columns);
  auto options = data.options<GlmOptions>(given, progress);
  family.give_to(options);
  GlmFit fit = without_gil([&] { return glm(data.X.view, data.y.view, options); });
  return glm_attributes(fit, options);
}

py::dict fit_glm_in_parts(py::handle parts, const py::tuple& columns, const py::dict& given) {
  const Source source(parts);
  const FamilyColumns family(columns);
  auto options = source.options<GlmOptions>(given);
  family.give_to(options);
  GlmFit fit = glm_elsewhere(source.state, source.rows, source.columns.view.names, options);
  return glm_attributes(fit, options);
}

// A part of any model has at most the columns that a GLM has.
py::array answer_in_part(py::handle X, py::handle y, py::handle sample_weight,
                         const py::tuple& columns, py::handle question, const py::dict& given) {
  const TrainingData data{X, y, sample_weight};
  const FamilyColumns family(columns);
  const std::vector<double> asked = to_vector(question);
  auto options = data.options<GlmOptions>(given);
  family.give_to(options);
  return to_array(
      without_gil([&] { return answer_question(data.X.view, data.y.view, asked, options); }));
}

py::array merged_answers(py::handle question, const py::list& answers) {
  std::vector<std::vector<double>> each;
  for (const py::handle answer : answers) each.push_back(to_vector(answer));
  return to_array(merge_answers(to_vector(question), each));
}

struct MeansOptions : RunOptions, FamilyOptions {
  ResidualKind kind = ResidualKind::response;
};

template <class Visit>
void for_each_option(MeansOptions& options, const Visit& visit) {
  lists::for_each_option(static_cast<RunOptions&>(options), visit);
  lists::for_each_option(static_cast<FamilyOptions&>(options), visit);
  LINREGC_OPTION_AS(kind, lists::Choices{{"response", "pearson", "deviance"}});
}

// Calls write(predictors, options, out).
template <class Write>
py::array one_for_each(py::handle predictors, const py::tuple& columns, const py::dict& given,
                       const Write& write) {
  const Borrowed column(predictors);
  const FamilyColumns family(columns);
  auto options = interruptible_options<MeansOptions>(given);
  family.give_to(options);
  py::array_t<double> out(column.view.rows - column.view.skipped_count);
  double* const values = out.mutable_data();
  without_gil([&] { write(column.view, options, values); });
  return out;
}

py::array glm_means(py::handle predictors, const py::tuple& columns, const py::dict& given) {
  return one_for_each(predictors, columns, given,
                      [](const MatrixView& view, const MeansOptions& options, double* out) {
                        means_of_predictors(view, options, out, options);
                      });
}

py::array residuals_of_glm(py::handle predictors, py::handle y, py::handle sample_weight,
                           const py::tuple& columns, const py::dict& given) {
  const Borrowed targets(y);
  const Borrowed weights(sample_weight);
  return one_for_each(predictors, columns, given,
                      [&](const MatrixView& view, const MeansOptions& options, double* out) {
                        glm_residuals(view, targets.view, weights.view, options, options.kind, out,
                                      options);
                      });
}

}  // namespace

void bind_glm(py::module_& module) {
  define<GlmOptions>(module, "glm", &fit_glm);
  define<GlmOptions>(module, "glm_in_parts", &fit_glm_in_parts);
  define<GlmOptions>(module, "answer_in_part", &answer_in_part);
  module.def("merge_answers", &merged_answers);
  define<MeansOptions>(module, "glm_means", &glm_means);
  define<MeansOptions>(module, "glm_residuals", &residuals_of_glm);
}

}  // namespace linregc::bindings
