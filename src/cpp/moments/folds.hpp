// The moments of the folds of a cross-validation. The rows are read once.
#pragma once

#include <optional>

#include "linregc/many_fits.hpp"
#include "moments/moments.hpp"

namespace linregc {

// Which rows each fold holds: `count` contiguous folds, or one for each label if those are given.
// Rows that X skips have a label too.
class FoldRows {
 public:
  FoldRows(const Design& X, Index count, const Index* labels, const RunOptions& options);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool are_contiguous() const { return !groups_; }
  [[nodiscard]] RowList held_out(Index fold) const;
  [[nodiscard]] std::vector<Index> training(Index fold) const;

 private:
  Index rows_;
  Index count_;
  std::optional<Groups> groups_;
};

// Throws unless some row outside a fold has a positive weight.
void require_weight_outside(Index rows_of_positive_weight);

struct Folds {
  // `spare_bytes` is what the caller will need besides.
  Folds(const Dataset& data, const FoldRows& rows, double spare_bytes, Job& job);

  // A fold's weighted sum of squared residuals for one target of a model, in the units of `all`.
  [[nodiscard]] double held_out_squares(Index fold, const LinearModel& model, Index target) const;

  std::vector<Moments> held_out;
  std::vector<Moments> training;  // for each fold, all the others
  Moments all;
};

}  // namespace linregc
