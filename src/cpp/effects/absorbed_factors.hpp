// The factors that a model absorbs, and all that is known of them without the weights.
#pragma once

#include "effects/level_system.hpp"

namespace linregc {

class AbsorbedFactors {
 public:
  // Numbers each factor's levels, and finds the rank of all their dummies.
  // `grouping`, if it is given, must be of the same rows.
  AbsorbedFactors(const UsedRows& rows, const std::vector<const Index*>& keys, Job& job,
                  const Grouping* grouping = nullptr);
  AbsorbedFactors(const AbsorbedFactors&) = delete;
  AbsorbedFactors& operator=(const AbsorbedFactors&) = delete;
  ~AbsorbedFactors() = default;

  [[nodiscard]] const std::vector<Levels>& in_callers_order() const { return levels_; }
  [[nodiscard]] const Factors& largest_first() const { return largest_first_; }
  [[nodiscard]] Index rank() const { return rank_; }

  // Fills in the degrees of freedom that the factors take, given the grouping's clusters. Throws
  // InputError if the factors fit every row exactly.
  void count_parameters(Grouping& grouping, Job& job) const;

  // As LeastSquaresFit::separate_parts.
  [[nodiscard]] std::vector<double> separate_parts(Job& job) const;

  // Splits effects in a LevelSystem's order by factor, in the caller's order. Each factor's first
  // level becomes its base, at 0, except in the first factor, which holds the constant.
  [[nodiscard]] std::vector<std::vector<double>> normalised(const std::vector<DD>& effects) const;

 private:
  const Dataset& data_;
  std::vector<Levels> levels_;
  Factors largest_first_;  // points into levels_
  Index rank_ = 0;
};

}  // namespace linregc
