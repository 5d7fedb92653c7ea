// The C API's logistic regression.
#include "c_api/options.hpp"
#include "c_api/result.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

std::vector<std::vector<double>> ask_each_part(const std::vector<double>& request, Index features,
                                               Index parts, linregc_ask ask, void* user) {
  // A part without rows tells the length of an answer.
  const double* none = request.data();
  const auto length =
      static_cast<Index>(logistic_pass({none, 0, features}, {none, 0}, {}, request).size());
  std::vector<std::vector<double>> answers(parts);
  std::vector<double> all(parts * length);
  if (ask({request.data(), static_cast<Index>(request.size())}, all.data(), length, user) != 0)
    throw Cancelled();
  for (Index part = 0; part < parts; ++part)
    answers[part] = vector_of("answers", &all[part * length], length);
  return answers;
}

}  // namespace

void linregc_logistic_init(linregc_logistic_options* options, size_t size) {
  initialise(options, size, defaults_of<linregc_logistic_options, LogisticOptions>());
}

linregc_status linregc_logistic(linregc_matrix X, linregc_matrix y,
                                const linregc_logistic_options* options, linregc_fit* fit,
                                linregc_message* message) {
  return run_fit(options, linregc_logistic_init, fit, message, [&](const auto& from) {
    return logistic(view_of("X", X, from.column_names), view_of("y", y),
                    read_options<LogisticOptions>(from));
  });
}

linregc_status linregc_profile_intervals(const linregc_details* details, double level, double* out,
                                         linregc_message* message) {
  return guarded(message, [&] {
    copy_to(required("out", out), profile_intervals(logistic_fit_of(details), level));
  });
}

linregc_status linregc_probabilities(linregc_model model, linregc_matrix X,
                                     const linregc_run_options* options, double* out,
                                     linregc_message* message) {
  return guarded(message, [&] {
    const CallOptions to(options);
    predict_probabilities(model_of(model), view_of("X", X), for_rows("out", out, X), to,
                          to.missing);
  });
}

linregc_status linregc_evaluate_classes(linregc_model model, linregc_matrix X, linregc_matrix y,
                                        const linregc_run_options* options, double* log_loss,
                                        double* error, linregc_message* message) {
  return guarded(message, [&] {
    const ClassScore score =
        evaluate_classes(model_of(model), view_of("X", X), view_of("y", y), CallOptions(options));
    write_to(log_loss, score.log_loss);
    write_to(error, score.error);
  });
}

linregc_status linregc_logistic_in_parts(const linregc_accumulator* accumulator, int64_t classes,
                                         int64_t parts, linregc_ask ask,
                                         const linregc_logistic_options* options, linregc_fit* fit,
                                         linregc_message* message) {
  return run_fit(options, linregc_logistic_init, fit, message, [&](const auto& from) {
    const Accumulator& sums = *required("accumulator", accumulator);
    required("ask", ask);
    if (parts < 1) throw InputError("parts must be at least 1");
    const auto answers = [&](const std::vector<double>& request) {
      return ask_each_part(request, sums.features(), parts, ask, from.user);
    };
    return logistic_in_parts(sums.export_state(), classes, answers, from.column_names,
                             read_options<LogisticOptions>(from));
  });
}

linregc_status linregc_logistic_pass(linregc_matrix X, linregc_matrix y,
                                     linregc_matrix sample_weight, linregc_numbers request,
                                     const linregc_run_options* options, double* answer,
                                     int64_t length, linregc_message* message) {
  return guarded(message, [&] {
    const std::vector<double> sums =
        logistic_pass(view_of("X", X), view_of("y", y), view_of("sample_weight", sample_weight),
                      vector_of("request", request), CallOptions(options));
    if (static_cast<Index>(sums.size()) != length)
      throw InputError("length must be the one that came with the request");
    copy_to(required("answer", answer), sums);
  });
}
