// The C API's logistic regression.
#include "c_api/translate.hpp"

using namespace linregc;
using namespace linregc::c_api;

void linregc_logistic_init(linregc_logistic_options* options, size_t size) {
  linregc_logistic_options defaults{};
  defaults.fit_intercept = 1;
  initialise(options, size, defaults);
}

linregc_status linregc_logistic(linregc_matrix X, linregc_matrix y,
                                const linregc_logistic_options* options, linregc_fit* fit,
                                linregc_message* message) {
  return guarded(message, [&] {
    Result result(fit);
    const linregc_logistic_options from = complete("options", options, linregc_logistic_init);
    LogisticOptions to;
    set_regression_options(to, from);
    to.covariance = enum_of<Covariance>(from.covariance);
    to.balanced = from.balanced != 0;
    if (from.class_weight != nullptr) {
      if (from.classes < 2) throw InputError("classes must say how many class weights there are");
      to.class_weight.assign(from.class_weight, from.class_weight + from.classes);
    }
    return result.store(logistic(view_of("X", X, from.column_names), view_of("y", y), to));
  });
}
