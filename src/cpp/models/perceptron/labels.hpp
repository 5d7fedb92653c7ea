// Labels of two classes, and the rows that a model gets wrong.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "data/linear_predictor.hpp"

namespace linregc {

struct Labels {
  // Finds the two classes in y, or, if they are given, checks that it holds no other.
  Labels(const Design& X, const Design& y, const std::array<double, 2>* known = nullptr);

  // Whether the prediction is wrong, where a score of 0 predicts -1. PLA itself counts a score of 0
  // as a mistake for either label.
  [[nodiscard]] bool is_wrong(Index row, double score) const {
    return (score > 0) != (signs[row] > 0);
  }

  std::array<double, 2> classes{};
  std::vector<std::int8_t> signs;
};

// For each of the models, the number of rows where is_wrong(row, model, score). With `scores`,
// those of a single model are kept there.
template <class IsWrong>
std::vector<Index> count_errors(const LinearModel& models, const Design& X, Job& job,
                                const IsWrong& is_wrong, double* scores = nullptr) {
  std::vector<std::atomic<Index>> counts(models.targets());
  const auto add = [&](Index /*chunk*/, Index first, Index count, Index k, const double* values) {
    Index wrong = 0;
    for (Index i = 0; i < count; ++i) wrong += is_wrong(first + i, k, values[i]) ? 1 : 0;
    counts[k] += wrong;
  };
  LinearPredictor(models, X).for_each(job, add, scores);
  return {counts.begin(), counts.end()};
}

// The rows that each of the models in `steps` misclassifies, as a fraction of all.
std::vector<double> error_rates(const LinearModel& steps, const Design& X, const Labels& labels,
                                Job& job);

}  // namespace linregc
