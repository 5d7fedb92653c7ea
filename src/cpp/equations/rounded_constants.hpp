// The features that ridge holds at 0 beside an intercept: those that are constant but for rounding,
// unless a target needs them. A small alpha would blow their rounding up into a coefficient.
#pragma once

#include "moments/moments.hpp"

namespace linregc {

// Whether any feature varies by no more than its rounding. This is quick.
bool may_have_rounded_constants(const Moments& moments);

std::vector<Index> rounded_constants_of(const Moments& moments, Job& job);

}  // namespace linregc
