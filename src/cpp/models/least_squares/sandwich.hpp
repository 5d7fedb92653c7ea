// The bread and the scores of least squares, in the coordinates q of coordinates.hpp. A row's score
// is its weighted residual times q.
#pragma once

#include <optional>
#include <vector>

#include "equations/coordinates.hpp"
#include "inference/sandwich.hpp"
#include "models/least_squares/raw_scores.hpp"

namespace linregc {

class LeastSquaresSandwich final : public Sandwich {
 public:
  // The first regressions are those of the targets. A robust covariance needs the rows.
  LeastSquaresSandwich(const NormalEquations& solved, const std::vector<ColumnFit>& regressions,
                       const Dataset* rows, Covariance covariance, Job& job);

  void write_bread_row(Index k, double* out) const override;
  [[nodiscard]] std::vector<double> own_bread() const override { return bread_.own(); }
  Scores scores(Index target, Job& job) override;
  [[nodiscard]] Noise noise(Index target) const override;
  // Empty if a row's leverage is too close to 1 for float64 equations.
  std::optional<Meat> meat_of_rows(Index target, double correction, Job& job) override;
  std::optional<Meat> quick_meat(Index target, double correction, Job& job) override;
  [[nodiscard]] const ColumnFit* regression(Index target) const override {
    return &regressions_[target];
  }
  [[nodiscard]] std::optional<Question> question_for_scores(Index target) const override;
  void take_meat(Index target, Meat& meat, Job& job) override;

  [[nodiscard]] double variance(Index target) const;
  // Wald's statistic that the fitted values are a constant, or zero if the model has none.
  [[nodiscard]] double chi_squared(Index target, bool has_constant) const;

 private:
  // A row of high leverage, whose score is multiplier * q.
  struct SeparateScore {
    double multiplier = 0;
    std::vector<DD> q;
    OwnValue own;
  };

  const RowCoordinates& rows_of(Index target);
  Meat meat_of_rows_elsewhere(Index target, double correction);
  void add_high_rows(const std::vector<RowCoordinates::HighRow>& high, Index target,
                     double correction, Meat& meat);

  const std::vector<ColumnFit>& regressions_;
  Covariance covariance_;
  std::vector<DD> at_centre_;  // q
  std::vector<DD> at_origin_;
  CoordinateMap bread_;
  // These three are for the target at hand. Its meat came from one of the first two.
  std::optional<RawScores> raw_;
  std::unique_ptr<RowCoordinates> rows_;
  std::vector<SeparateScore> separate_scores_;
  std::vector<double> robust_chi_squared_;  // for each target so far
};

// A part's answers to its questions.
Answer answer_least_squares_meat(const RowsOfPart& part, const Question& question, Job& job);
Answer answer_least_squares_scores(const RowsOfPart& part, const Question& question, Job& job);

}  // namespace linregc
