// The way back from a solution in a Scaling's units to the caller's coefficients and intercept.
#pragma once

#include "data/scaling.hpp"

namespace linregc {

// One feature's part of a solution, in the scaling's units.
struct ScaledCoef {
  DD value{};
  DD centre{};           // what was subtracted from the feature; 0 without an intercept
  int excess = 0;        // a Penalty's: the coefficient is value * 2^-excess
  bool matters = false;  // whether the fit would be wrong if the coefficient underflowed
};

// One target's part.
struct ScaledTarget {
  int exponent = 0;  // the scaling's; 0 for a linear predictor that has no units, such as log odds
  DD at_centre{};    // the prediction where every feature is at its centre
};

// Appends one target's coefficients and intercept to `model`, in the caller's units. coef_of(j)
// gives feature j's ScaledCoef, and is called once for each feature, in order. Returns the
// intercept in the scaling's units.
template <class CoefOf>
double append_in_caller_units(const Scaling& scaling, Index features, const ScaledTarget& target,
                              const CoefOf& coef_of, LinearModel& model) {
  DD intercept = target.at_centre;
  for (Index j = 0; j < features; ++j) {
    const ScaledCoef coef = coef_of(j);
    if (coef.value.hi != 0 && coef.centre.hi != 0)
      intercept -= times_two_to(coef.value, -coef.excess) * coef.centre;
    const int exponent = target.exponent - scaling.exponent[j] - coef.excess;
    model.coef.push_back(unless_lost(times_two_to(coef.value.hi, exponent), coef.matters));
  }
  // Adding 0 turns -0 into 0.
  model.intercept.push_back(times_two_to(intercept.hi, target.exponent) + 0.0);
  return intercept.hi;
}

}  // namespace linregc
