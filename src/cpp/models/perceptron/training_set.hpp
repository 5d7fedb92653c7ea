// A classifier's training rows: their units, their screen, and the errors that weights make there.
#pragma once

#include <array>
#include <vector>

#include "linregc/classifiers.hpp"
#include "models/perceptron/labels.hpp"
#include "models/perceptron/screen.hpp"

namespace linregc {

void require_classifier_options(const Design& X, const ClassifierOptions& options, Index models);

// The weights that the options ask to start from, in the units of X: so many models, for each row's
// labels as +1 or -1, which are asked for only if they are needed.
LinearModel starting_models(const Design& X, Index models,
                            const std::function<std::int8_t(Index row, Index model)>& sign,
                            const ClassifierOptions& options, Job& job);

ClassifierFit classifier_fit(LinearModel model, const Design& X,
                             const std::array<double, 2>& classes, Index error_count);

class TrainingSet {
 public:
  // Checks the data and the options.
  TrainingSet(const Design& features, const Design& y, const ClassifierOptions& options,
              bool is_for_pocket, Job& job);

  // Takes other labels for the same rows.
  void relabel(const Design& y, Job& job);

  // weights += y * [z, 1], where z is the row in the Standardiser's units
  void update(Index row, const Standardiser::Row& z, double* weights) const;

  // The rows that `model` misclassifies, where `copy` is the screen's copy of the same weights.
  struct Errors {
    Index count = 0;
    Index first = 0;  // the row count, if there are none
  };
  [[nodiscard]] Errors errors(const LinearModel& model, const kernels::Pair* copy, Job& job) const;
  // Their number for models that lie one after another, one for each copy, in one pass. The
  // screen must not be empty.
  [[nodiscard]] std::vector<Index> errors(const double* coef, const double* intercept,
                                          const Matrix<kernels::Pair>& copies, Job& job) const;

  // A fit of these weights, with all that does not depend on the algorithm filled in.
  [[nodiscard]] ClassifierFit fit_of(LinearModel model, Index error_count, History history) const;

  Design X;
  Labels labels;
  bool fit_intercept;
  Standardiser units;
  Screen screen;

 private:
  [[nodiscard]] bool is_wrong(Index row, const double* coef, double intercept) const;
};

}  // namespace linregc
