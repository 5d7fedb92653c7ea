#include "models/common/iteration.hpp"

#include "linalg/matrix.hpp"
#include "runtime/machine.hpp"

namespace linregc {

void require_init(const LinearModel& init, Index features, Index targets, bool fit_intercept) {
  if (init.coef.empty() && init.intercept.empty()) return;
  if (length(init.coef) != features * targets || init.targets() != targets) {
    throw InputError("init must have " + std::to_string(features * targets) + " coefficients and " +
                     std::to_string(targets) + (targets == 1 ? " intercept" : " intercepts") +
                     ", not " + std::to_string(init.coef.size()) + " and " +
                     std::to_string(init.targets()));
  }
  const auto all = [](const std::vector<double>& values, const auto& holds) {
    return std::all_of(values.begin(), values.end(), holds);
  };
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!all(init.coef, finite) || !all(init.intercept, finite))
    throw InputError("init has NaN or inf");
  if (!fit_intercept && !all(init.intercept, [](double value) { return value == 0; })) {
    throw InputError("init has an intercept, but fit_intercept is off");
  }
}

void append_step(LinearModel& steps, const LinearModel& weights) {
  if (steps.coef.size() + weights.coef.size() > steps.coef.capacity()) {
    // Growing holds the old array beside one of twice its size.
    require_memory(3 * sizeof(double) * real(length(steps.coef)), "the history");
  }
  steps.coef.insert(steps.coef.end(), weights.coef.begin(), weights.coef.end());
  steps.intercept.insert(steps.intercept.end(), weights.intercept.begin(), weights.intercept.end());
}

}  // namespace linregc
