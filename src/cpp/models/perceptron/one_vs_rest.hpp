// Many classes as several problems of two.
#pragma once

#include "models/perceptron/training_set.hpp"

namespace linregc {

class OneVsRest {
 public:
  // Checks the labels and the options.
  OneVsRest(const Design& X, const Design& y, Index classes, const ClassifierOptions& options,
            Job& job);

  [[nodiscard]] Index count() const { return classes_ == 2 ? 1 : classes_; }
  [[nodiscard]] Index class_of_row(Index row) const { return codes_[row]; }
  // The class that a problem counts as +1.
  [[nodiscard]] Index positive(Index problem) const { return classes_ == 2 ? 1 : problem; }
  [[nodiscard]] std::int8_t sign(Index row, Index problem) const {
    return codes_[row] == positive(problem) ? 1 : -1;
  }
  [[nodiscard]] LinearModel start(Index problem) const;

 private:
  Index classes_;
  std::vector<std::int32_t> codes_;
  LinearModel starts_;
};

}  // namespace linregc
