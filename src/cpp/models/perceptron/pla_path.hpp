// The path of the perceptron learning algorithm, one update at a time.
#pragma once

#include <optional>
#include <vector>

#include "data/standard_rows.hpp"
#include "models/perceptron/trail.hpp"
#include "runtime/random.hpp"

namespace linregc {

// The score that decides whether a row of X is a mistake, where `z` has its standardised entries.
template <class Row>
double plain_score(const Row& z, const double* weights, const Design& X, Index row) {
  double score = 0;
  z.for_each_entry([&](Index j, double value) { score += value * weights[j]; });
  score += weights[X.cols()];
  if (!std::isfinite(score)) {
    throw InputError("the score of row " + std::to_string(X.source_row(row)) +
                     " is too large for float64; rescale X, or standardize it");
  }
  return score;
}

class PlaPath {
 public:
  PlaPath(const TrainingSet& training, const ClassifierOptions& options,
          std::optional<Index> max_epochs, Job& job);

  // The row to update on next. None if no row is a mistake, or if the epochs have run out.
  std::optional<Index> next_mistake();
  void update(Index row);
  // While mistakes come close together in cyclic order, goes on to make their updates too, which is
  // then quicker without the screen. `rows` are the training set's.
  void update_while_frequent(StandardRows& rows);

  [[nodiscard]] Index updates() const { return updates_; }
  // The weights in the units of X, and the screen's copy of them.
  [[nodiscard]] LinearModel model() const {
    return updates_ == 0 ? start_ : training_.units.to_model(weights_.data());
  }
  [[nodiscard]] const std::vector<kernels::Pair>& screen_copy() const { return screen_weights_; }
  [[nodiscard]] TrainingSet::Errors errors() const {
    return training_.errors(model(), screen_weights_.data(), job_);
  }
  // Every step so far, if the options ask for them.
  [[nodiscard]] History history() const { return trail_ ? trail_->history(job_) : History{}; }

 private:
  const Standardiser::Row& standardised(Index row);
  bool is_mistake(Index row);
  template <class Visit>
  Index scan(Index first, Index last, const Visit& visit);
  std::optional<Index> next_in_cycle();
  std::optional<Index> next_drawn();
  void count_work(Index values);

  const TrainingSet& training_;
  Job& job_;
  Order order_;
  Index max_updates_;
  LinearModel start_;
  Zeros<double> weights_;
  std::vector<kernels::Pair> screen_weights_;
  Standardiser::Row row_;
  Index row_read_ = -1;
  Index updates_ = 0;
  Index next_row_ = 0;
  double mean_gap_ = 0;  // a moving average of the rows from one mistake to the next
  Index visits_left_;    // rows that may still be looked at, or drawn
  Index work_ = 0;       // values read since the last checkpoint
  Random random_;
  std::optional<Trail> trail_;
};

}  // namespace linregc
