// What quantile regression and Huber's share: their rows, their rank, and the way to their fit.
#pragma once

#include "data/each_row.hpp"
#include "linalg/panel.hpp"
#include "models/common/robust_solution.hpp"
#include "models/likelihood_fit/problem.hpp"

namespace linregc {

class RobustProblem {
 public:
  // Checks the input. The views, and the job, must outlive it.
  RobustProblem(const MatrixView& X, const MatrixView& y, const MatrixView& sample_weight,
                bool fit_intercept, bool is_penalised, const ErrorOptions& options, Job& job);

  // The rows of positive weight, and least squares on them.
  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] const NormalEquations& columns() const { return rank_->equations; }

  // For those rows with y in a solution's units.
  [[nodiscard]] PassRequest request(const RobustLoss& loss) const;
  // The places among [1, X] that get a coefficient.
  [[nodiscard]] std::vector<Index> used_columns() const;

  // Fills in the coefficients, the counts and the warnings. There are standard errors too, unless
  // there is a penalty or the loss has no scale.
  void describe(const RobustSolution& solution, const RobustLoss& loss, LikelihoodFit& fit) const;

  // The weighted mean of value(row).
  template <class Value>
  [[nodiscard]] double mean_over_rows(const Value& value) const {
    const double weight_scale = times_two_to(1.0, -rank_->moments.scaling.weight_exponent);
    const auto add = [](DD& total, DD more) {
      total = std::isfinite(total.hi + more.hi) ? total + more : DD{kInfinity};
    };
    const RowParts parts(data_.rows(), kPartsForLightWork);
    std::vector<DD> totals(parts.count());
    for_each_block_of(parts, data_.rows(), job_, [&](Index part, Index row, Index count) {
      std::array<double, kernels::kBlockRows> weights;
      std::array<double, kernels::kBlockRows> values;
      data_.read_weights(row, count, weights.data());
      for (Index i = 0; i < count; ++i) values[i] = value(row + i) * weight_scale;
      add(totals[part], DD{dot(weights.data(), values.data(), count)});
    });
    DD total{};
    for (const DD part : totals) add(total, part);
    return total.hi / rank_->moments.weight.hi;
  }

 private:
  ErrorOptions options_;
  bool is_penalised_;
  Job& job_;
  Dataset all_;
  UsedRows rows_;
  Grouping grouping_;
  Dataset data_;
  std::unique_ptr<ColumnRank> rank_;
};

}  // namespace linregc
