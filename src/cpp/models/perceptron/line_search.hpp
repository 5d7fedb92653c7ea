// Exact line searches on the number of misclassified rows.
#pragma once

#include <vector>

#include "models/perceptron/training_set.hpp"
#include "runtime/random.hpp"

namespace linregc {

class LineSearch {
 public:
  LineSearch(const TrainingSet& training, LinearModel start, std::uint64_t seed, Job& job);

  // Draws a direction in the standardised weights, and moves along it to the middle of the widest
  // interval with the fewest errors. It stays put if rounding would make that any worse.
  void step();

  [[nodiscard]] const LinearModel& model() const { return model_; }
  [[nodiscard]] Index errors() const { return errors_; }

 private:
  // Where along the line a row changes sides, and by how much that changes the errors.
  struct Crossing {
    double at;
    Index change;
  };

  Index score(const LinearModel& model, std::vector<double>& scores) const;
  [[nodiscard]] double best_distance();

  const TrainingSet& training_;
  Job& job_;
  Standardiser units_;
  Random random_;
  LinearModel model_;
  Index errors_;
  std::vector<double> scores_;
  std::vector<double> slopes_;
  std::vector<Crossing> crossings_;
};

}  // namespace linregc
