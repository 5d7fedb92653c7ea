// The C API's predictions and their errors.
#include "c_api/translate.hpp"
#include "data/checks.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

LinearModel strided_model(const linregc_matrix& coef, const double* intercept) {
  const MatrixView coefficients = view_of("coef", coef);
  if (coef.dtype != LINREGC_FLOAT64 && coef.dtype != LINREGC_FLOAT32)
    throw InputError("coef must have the dtype LINREGC_FLOAT64 or LINREGC_FLOAT32");
  require_readable("coef", coefficients);
  LinearModel model;
  for (Index t = 0; t < coefficients.rows; ++t) {
    for (Index j = 0; j < coefficients.cols; ++j) model.coef.push_back(coefficients(t, j));
    model.intercept.push_back(required("intercept", intercept)[t]);
  }
  return model;
}

std::array<double, 2> pair_of(const double* classes) {
  required("classes", classes);
  return {classes[0], classes[1]};
}

}  // namespace

linregc_status linregc_predict(linregc_matrix X, linregc_matrix coef, const double* intercept,
                               const double* classes, int threads, double* out,
                               linregc_message* message) {
  return guarded(message, [&] {
    const LinearModel model = strided_model(coef, intercept);
    for_rows("out", out, X);  // which checks that it is not null
    RunOptions options;
    options.threads = threads;
    if (classes == nullptr) {
      predict(model, view_of("X", X), out, options);
    } else {
      classify(model, pair_of(classes), view_of("X", X), out, options);
    }
  });
}

linregc_status linregc_scores(linregc_model model, linregc_matrix X,
                              const linregc_run_options* options, double* out,
                              linregc_message* message) {
  return guarded(message, [&] {
    const CallOptions to(options);
    predict(model_of(model), view_of("X", X), for_rows("out", out, X), to, to.missing);
  });
}

linregc_status linregc_classify(linregc_model model, const double* classes, linregc_matrix X,
                                const linregc_run_options* options, double* out,
                                linregc_message* message) {
  return guarded(message, [&] {
    classify(model_of(model), pair_of(classes), view_of("X", X), for_rows("out", out, X),
             CallOptions(options));
  });
}

linregc_status linregc_evaluate(linregc_model model, linregc_matrix X, linregc_matrix y,
                                const linregc_run_options* options, double* mean_squared_error,
                                double* r2, linregc_message* message) {
  return guarded(message, [&] {
    const RegressionScore score =
        evaluate(model_of(model), view_of("X", X), view_of("y", y), CallOptions(options));
    write_to(mean_squared_error, score.mean_squared_error);
    write_to(r2, score.r2);
  });
}

linregc_status linregc_error_curve(linregc_model steps, const double* classes, linregc_matrix X,
                                   linregc_matrix y, const linregc_run_options* options,
                                   double* out, linregc_message* message) {
  return guarded(message, [&] {
    const LinearModel models = model_of(steps);
    const MatrixView features = view_of("X", X);
    const MatrixView targets = view_of("y", y);
    const CallOptions to(options);
    copy_to(required("out", out),
            classes == nullptr
                ? squared_error_curve(models, features, targets, to)
                : misclassification_curve(models, pair_of(classes), features, targets, to));
  });
}
