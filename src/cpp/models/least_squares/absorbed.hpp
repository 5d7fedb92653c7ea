// Least squares' use of absorbed effects: a sweep, and then the effects that go with the fit.
#pragma once

#include "effects/absorbed_effects.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

class Absorbed {
 public:
  // Also fills in what `grouping` says of the factors.
  Absorbed(const UsedRows& rows, const std::vector<const Index*>& keys, Grouping& grouping,
           Job& job);

  // As AbsorbedEffects::sweep.
  void sweep(const Dataset& data, Job& job, double tolerance = kDemeaned) {
    effects_.sweep(data, job, tolerance);
  }
  [[nodiscard]] Dataset within() const { return effects_.within(); }
  void keep_features(const std::vector<Index>& kept) { effects_.keep_features(kept); }
  // Makes a fit of within(), with a coefficient for every feature, into a fit of the data.
  void add_effects(LeastSquaresFit& fit, Job& job) const;
  // R^2 against the targets' variation before the sweep.
  void set_overall_r2(LeastSquaresFit& fit, Job& job) const;

 private:
  const Dataset& data_;
  AbsorbedFactors factors_;
  AbsorbedEffects effects_;
};

}  // namespace linregc
