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
  [[nodiscard]] Index room() const { return kLeg - (length(rows_) % kLeg); }
  // Adds updates on the rows first + offsets[k], which have led to these standardised weights.
  void add(Index first, const Index* offsets, Index count, const double* weights);

  [[nodiscard]] History history(Job& job) const;

 private:
  static constexpr Index kLeg = 64;  // the updates from one mark to the next

  void mark(const double* weights);
  // Writes the leg that starts at step `first`; its errors only if there is a screen.
  void retrace(Index first, double* coef, double* intercept, double* error, Job& job) const;

  const TrainingSet& training_;
  LinearModel start_;
  std::vector<Index> rows_;
  std::vector<double> marks_;  // the weights at the start of each leg
};

}  // namespace linregc
