// The bread and the scores of least squares, in the coordinates q of coordinates.hpp. A row's score
// is its weighted residual times q.
#pragma once

#include <optional>
#include <vector>

#include "equations/coordinates.hpp"
#include "inference/sandwich.hpp"

namespace linregc {

class LeastSquaresSandwich final : public Sandwich {
 public:
  // The first regressions are those of the targets. A robust covariance needs `data`.
  LeastSquaresSandwich(const NormalEquations& equations, const std::vector<ColumnFit>& regressions,
                       const Dataset* data, Covariance covariance);

  void write_bread_row(Index k, double* out) const override;
  Scores scores(Index target, ScoreWeight weight) override;
  [[nodiscard]] Noise noise(Index target) const override;
  // Empty if a row's leverage is too close to 1 for float64 equations.
  std::optional<Meat> independent_meat(Index target, ScoreWeight weight, double correction,
                                       Job& job) override;
  void take_meat(Index target, Meat& meat, Job& job) override;

  [[nodiscard]] double variance(Index target) const {
    return regressions_[target].rss / real(equations_.degrees_of_freedom());
  }
  // Wald's statistic that the fitted values are a constant, or zero if the model has none.
  [[nodiscard]] double chi_squared(Index target, bool has_constant) const;

 private:
  // A row of high leverage, whose score is multiplier * q.
  struct SeparateScore {
    double multiplier = 0;
    std::vector<DD> q;
  };

  const RowCoordinates& rows_of(Index target);

  const NormalEquations& equations_;
  const std::vector<ColumnFit>& regressions_;
  const Dataset* data_;
  Covariance covariance_;
  std::vector<DD> at_centre_;  // q
  std::vector<DD> at_origin_;
  // These two are for the target at hand.
  std::unique_ptr<RowCoordinates> rows_;
  std::vector<SeparateScore> separate_scores_;
  std::vector<double> robust_chi_squared_;  // for each target so far
};

}  // namespace linregc
