// The folds of a cross-validation: their rows, their moments, and a model's error on them.
#pragma once

#include <mutex>

#include "linregc/cross_validation.hpp"
#include "moments/moments.hpp"

namespace linregc {

// Which rows each fold holds. Rows that X skips have a label too.
class FoldRows {
 public:
  // `classes` is optional, and as for deal_folds_by_class().
  FoldRows(const Dataset& data, const FoldOptions& folds, Job& job,
           const std::vector<std::int32_t>& classes = {});

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool are_contiguous() const { return of_row_.empty() && splits_.empty(); }
  // Whether each row is held out once, and trains every other fold.
  [[nodiscard]] bool are_partition() const { return splits_.empty(); }
  [[nodiscard]] bool leave_one_out() const { return are_contiguous() && count_ == rows_; }
  [[nodiscard]] RowList held_out(Index fold) const;
  [[nodiscard]] std::vector<Index> training(Index fold) const;  // ascending
  // For a partition that is not contiguous. A row of weight 0 has kNoFold.
  [[nodiscard]] const std::vector<std::int32_t>& of_row() const { return of_row_; }

 private:
  void list_rows() const;

  Index rows_;
  Index count_;
  std::vector<std::int32_t> of_row_;
  const std::vector<TrainAndTest>& splits_;
  // Each fold's rows, which a pass over tall dense data never asks for.
  mutable std::once_flag are_listed_;
  mutable std::vector<std::vector<Index>> lists_;
};

// Sums of squared residuals are over all the targets, in units of 2^(2 exponent) times those of the
// weights, so that none overflows.
struct FoldWeights {
  std::vector<double> of_fold;  // the weight that each holds out
  int exponent = 0;
};

// Each row is summed once, if the folds are a partition.
struct FoldMoments {
  // `spare_bytes` is what the caller will need besides.
  FoldMoments(const Dataset& data, const FoldRows& rows, Precision precision, double spare_bytes,
              Job& job);

  // For the model's target `which`, against y's target `target`.
  [[nodiscard]] double held_out_squares(Index fold, const LinearModel& model, Index which,
                                        Index target) const;

  std::vector<Moments> held_out;
  std::vector<Moments> training;
  Moments all;
  FoldWeights weights;
};

// The same for data whose moments are too large, straight from its rows.
class FoldData {
 public:
  FoldData(const Dataset& data, const FoldRows& rows, Job& job);

  // Those of positive weight.
  [[nodiscard]] std::vector<Index> held_out(Index fold) const;
  [[nodiscard]] std::vector<Index> training(Index fold) const;
  [[nodiscard]] ChosenRows training_rows(Index fold) const;
  [[nodiscard]] double weight_of(Index row) const {
    return times_two_to(data_.weight(row), -weight_exponent_);
  }
  [[nodiscard]] double held_out_squares(Index fold, const LinearModel& model, Index which,
                                        Index target) const;

  FoldWeights weights;

 private:
  const Dataset& data_;
  const FoldRows& rows_;
  int weight_exponent_ = 0;
};

}  // namespace linregc
