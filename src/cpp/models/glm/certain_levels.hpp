// The absorbed levels whose y is always at one end of its range. An infinite effect fits their rows
// for certain, so those say nothing of the coefficients.
#pragma once

#include "data/levels.hpp"
#include "likelihood/distribution.hpp"

namespace linregc {

class CertainLevels {
 public:
  CertainLevels(const UsedRows& rows, const std::vector<const Index*>& keys,
                const Distribution& distribution, Job& job);

  // Makes the effects and the separate parts of a fit of the other rows into those of all the
  // levels.
  void add_effects(LikelihoodFit& fit) const;

  std::vector<bool> is_certain;  // for each row; empty if none is

 private:
  bool mark_levels(Index factor, const std::vector<double>& side, Job& job);
  void rank_new_levels(Index factor, Index searches);

  const Dataset& data_;
  const std::vector<const Index*>& keys_;
  std::vector<Levels> factors_;
  std::vector<std::vector<double>> effects_;  // infinite, or else NaN
  std::vector<std::vector<double>> precedence_;
};

}  // namespace linregc
