// From the C++ API's fits to a linregc_fit and its details.
#pragma once

#include "c_api/translate.hpp"

namespace linregc::c_api {

// The caller's linregc_fit. It is checked at once, and written only by store().
class Result {
 public:
  explicit Result(linregc_fit* fit);

  // Returns the fit's warning. result.cpp lists the kinds of fit.
  template <class Fit>
  std::string store(Fit fit);

 private:
  linregc_fit* given_;
  linregc_fit whole_;
};

// The fit behind some details. Each throws InputError if they are another model's.
const LogisticFit& logistic_fit_of(const linregc_details* details);
const GlmFit& glm_fit_of(const linregc_details* details);
const IvFit& iv_fit_of(const linregc_details* details);

// The recipe of every fit: stores what solve(the caller's options, completed) returns.
template <class Options, class Solve>
linregc_status run_fit(const Options* options, void (*init)(Options*, std::size_t),
                       linregc_fit* fit, linregc_message* message, const Solve& solve) {
  return guarded(message, [&] {
    Result result(fit);
    return result.store(solve(complete("options", options, init)));
  });
}

}  // namespace linregc::c_api
