// An exact copy of the rows that the simplex method works on, to be read by row or by column.
#pragma once

#include "data/split_reader.hpp"
#include "models/quantile/problem.hpp"

namespace linregc {

// The chosen rows come first. Each penalised coefficient then has a pseudo-row, whose loss is its
// penalty: a 1 in its column, and a target of 0.
class WorkingRows {
 public:
  // The penalty is multiplied by `share`, which is below 1 if the rows are a sample.
  WorkingRows(const QuantileProblem& problem, const std::vector<Index>& chosen, double share,
              Job& job);

  [[nodiscard]] Index count() const { return length(targets); }
  // out += multiplier * the row
  void add_row(Index row, double multiplier, std::vector<DD>& out) const;
  // out = each row times the coefficients. It skips the columns whose coefficients are 0.
  void multiply(const std::vector<DD>& coef, std::vector<DD>& out, Job& job) const;
  // The sum of the rows, each times its multiplier.
  [[nodiscard]] std::vector<DD> sum_rows(const std::vector<DD>& multipliers, Job& job) const;
  // The weighted products of the columns, to the accuracy of float64.
  [[nodiscard]] SymmetricMatrix cross_products(const std::vector<double>& weights, Job& job) const;

  std::vector<DD> targets;
  std::vector<DD> perturbed_targets;
  // A row's loss for each unit that it lies above the fit, and below it.
  std::vector<double> cost_above;
  std::vector<double> cost_below;

 private:
  struct Entry {
    Index at;
    DD value;
  };

  void copy_features(const QuantileProblem& problem, const Dataset& rows, Job& job);
  void add_entry(Index row, Index col, DD value);

  std::vector<Index> dense_columns_;
  std::vector<std::vector<DD>> dense_;  // for each column, and empty if it is sparse
  // The other entries, twice.
  std::vector<std::vector<Entry>> by_column_;
  std::vector<std::vector<Entry>> by_row_;
  Index chosen_;
};

}  // namespace linregc
