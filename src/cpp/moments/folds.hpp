// The moments of the folds of a cross-validation. The rows are read once.
#pragma once

#include "moments/moments.hpp"

namespace linregc {

struct Folds {
  // `count` contiguous folds, or one for each label if those are given. `spare_bytes` is what the
  // caller will need besides.
  Folds(const Dataset& data, Index count, const Index* labels, double spare_bytes,
        const RunOptions& options, Job& job);

  // A fold's weighted sum of squared residuals for one target of a model, in the units of `all`.
  [[nodiscard]] double held_out_squares(Index fold, const LinearModel& model, Index target) const;

  std::vector<Moments> held_out;
  std::vector<Moments> training;  // for each fold, all the others
  Moments all;
};

}  // namespace linregc
