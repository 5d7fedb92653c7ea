// What quantile regression and Huber's share: their rows, their rank, and the way to their fit.
#pragma once

#include "linalg/panel.hpp"
#include "models/likelihood_fit/problem.hpp"
#include "models/common/robust_solution.hpp"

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
    DD total{};
    std::array<double, kernels::kBlockRows> weights;
    std::array<double, kernels::kBlockRows> values;
    RowParts(data_.rows(), 1).for_each_block(0, job_, [&](Index row, Index count) {
      data_.read_weights(row, count, weights.data());
      for (Index i = 0; i < count; ++i) values[i] = value(row + i) * weight_scale;
      const double sum = dot(weights.data(), values.data(), count);
      total = std::isfinite(total.hi + sum) ? total + DD{sum} : DD{kInfinity};
    });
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
