// What the options for standard errors ask for, and which of them go together.
#pragma once

#include "linregc/estimates.hpp"

namespace linregc {

// A model for which `automatic` means anything else puts that in its place first.
inline bool is_classical(Covariance covariance) {
  return covariance == Covariance::classical || covariance == Covariance::automatic;
}
inline bool is_robust(const ErrorOptions& options) {
  return !is_classical(options.covariance) || !options.cluster.empty();
}
inline bool has_correlated_rows(const ErrorOptions& options) {
  return options.covariance == Covariance::hac || !options.cluster.empty();
}
inline bool is_jackknife(const ErrorOptions& options) {
  return options.covariance == Covariance::hc3 && !options.cluster.empty();
}

// Throws InputError if the options contradict each other, or do not suit absorbed effects.
void require_compatible_errors(const ErrorOptions& options, bool absorbs);
// 0 unless the covariance is hac, over so many rows or times. Throws InputError if the lags that
// were given are out of range.
Index lags_of(const ErrorOptions& options, Index steps);

}  // namespace linregc
