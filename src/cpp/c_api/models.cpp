// The C API's matrices, fits and predictions.
#include "c_api/translate.hpp"
#include "data/checks.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

LinearModel model_of(const linregc_matrix& coef, const double* intercept) {
  const MatrixView weights = view_of("coef", coef);
  if (coef.dtype != LINREGC_FLOAT64 && coef.dtype != LINREGC_FLOAT32)
    throw InputError("coef must have the dtype LINREGC_FLOAT64 or LINREGC_FLOAT32");
  require_readable("coef", weights);
  LinearModel model;
  for (Index t = 0; t < weights.rows; ++t) {
    for (Index j = 0; j < weights.cols; ++j) model.coef.push_back(weights(t, j));
    model.intercept.push_back(required("intercept", intercept)[t]);
  }
  return model;
}

}  // namespace

linregc_matrix linregc_doubles(const double* data, int64_t rows, int64_t cols) {
  return {data, LINREGC_FLOAT64, rows, cols, cols, 1};
}

linregc_matrix linregc_floats(const float* data, int64_t rows, int64_t cols) {
  return {data, LINREGC_FLOAT32, rows, cols, cols, 1};
}

void linregc_fit_init(linregc_fit* fit, size_t size) { initialise(fit, size, {}); }

linregc_status linregc_predict(linregc_matrix X, linregc_matrix coef, const double* intercept,
                               const double* classes, int threads, double* out,
                               linregc_message* message) {
  return guarded(message, [&] {
    const LinearModel model = model_of(coef, intercept);
    if (X.rows > 0) required("out", out);
    RunOptions options;
    options.threads = threads;
    if (classes == nullptr) {
      predict(model, view_of("X", X), out, options);
    } else {
      classify(model, {classes[0], classes[1]}, view_of("X", X), out, options);
    }
    return std::string();
  });
}

linregc_status linregc_probabilities(linregc_matrix X, linregc_matrix coef, const double* intercept,
                                     int threads, double* out, linregc_message* message) {
  return guarded(message, [&] {
    if (X.rows > 0) required("out", out);
    RunOptions options;
    options.threads = threads;
    predict_probabilities(model_of(coef, intercept), view_of("X", X), out, options);
    return std::string();
  });
}
