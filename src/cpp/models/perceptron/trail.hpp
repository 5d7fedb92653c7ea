// What it takes to retrace PLA's path: the row of each update, and the weights now and then. The
// history is written from it once its length is known, on all threads.
#pragma once

#include <vector>

#include "models/perceptron/training_set.hpp"

namespace linregc {

class Trail {
 public:
  Trail(const TrainingSet& training, LinearModel start, const double* weights);

  // How many updates may be added at once.
  [[nodiscard]] Index room() const {
    return kSnapshotInterval - (length(rows_) % kSnapshotInterval);
  }
  // Adds updates on the rows first + offsets[k], which have led to these standardised weights.
  void add(Index first, const Index* offsets, Index count, const double* weights);

  [[nodiscard]] History history(Job& job) const;

 private:
  static constexpr Index kSnapshotInterval = 64;  // in updates

  void take_snapshot(const double* weights);
  // Writes the steps from the snapshot at step `first` up to the next. Their errors are written
  // only if there is a screen.
  void replay(Index first, double* coef, double* intercept, double* error, Job& job) const;

  const TrainingSet& training_;
  LinearModel start_;
  std::vector<Index> rows_;
  std::vector<double> snapshots_;  // the standardised weights, one after another
};

}  // namespace linregc
