// The tests of the instruments: their strength, and whether they agree with each other.
#pragma once

#include "linregc/iv.hpp"
#include "models/iv/two_stages.hpp"

namespace linregc {

// Fills in the reduced form and its tests, in a fit that has its second stage.
void add_instrument_tests(const TwoStages& stages, const Dataset& data, const ErrorOptions& options,
                          IvFit& fit, Job& job);

// Wald's statistic that the instruments predict nothing of a combination of the reduced form's
// regressions. It is NaN if that has a singular covariance, as with too few clusters.
double chi_squared_of(const ReducedForm& form, const std::vector<double>& combination, Job& job);

}  // namespace linregc
