// The perceptron learning algorithm (PLA) and pocket.
//
// y holds exactly two values, of which the larger counts as +1 and the smaller as -1. A row is a
// mistake when y * score <= 0, and the update is coef += y * x, intercept += y.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "linregc/common.hpp"
#include "linregc/warnings.hpp"

namespace linregc {

enum class Order : std::uint8_t {
  cyclic,  // go on from the row after the last mistake, and wrap
  random   // draw rows until one is a mistake
};

enum class Start : std::uint8_t { zeros, least_squares };

struct ClassifierOptions : RunOptions {
  Index max_updates;
  Order order;
  Start start;
  LinearModel init;  // in the units of X; if not empty, it takes the place of `start`
  // Run on (x - mean) / sd, or x / sd without an intercept, and map the weights back.
  bool standardize = true;
  std::uint64_t seed = 0;
  bool fit_intercept = true;
  bool history = false;

 protected:
  ClassifierOptions(Index updates, Order row_order, Start first)
      : max_updates(updates), order(row_order), start(first) {}
};

struct PerceptronOptions : ClassifierOptions {
  PerceptronOptions() : ClassifierOptions(1'000'000, Order::cyclic, Start::zeros) {}
  // Passes over the rows. In random order, a pass is as many draws as there are rows.
  std::optional<Index> max_epochs;
};

struct PocketOptions : ClassifierOptions {
  PocketOptions() : ClassifierOptions(1'000, Order::random, Start::least_squares) {}
  // Exact line searches on the number of errors, along random directions, after the updates.
  Index refine = 0;
};

struct ClassifierFit : LinearModel, Warnings {
  std::array<double, 2> classes{};  // ascending; the second is predicted where the score is above 0
  double in_sample_error = 0;       // the share of rows misclassified
  Index n_samples = 0;
  Index n_updates = 0;
  Index best_update = 0;   // the update whose weights were kept: for PLA, the last
  bool converged = false;  // no row is misclassified
  History history;         // of PLA's path
};

// Returns the last weights.
LINREGC_API ClassifierFit perceptron(const MatrixView& X, const MatrixView& y,
                                     const PerceptronOptions& options = {});

// Follows PLA, and returns the first weights that made the fewest errors.
LINREGC_API ClassifierFit pocket(const MatrixView& X, const MatrixView& y,
                                 const PocketOptions& options = {});

// For the next two, y holds classes from 0 to classes - 1. Two classes give one fit, and more give
// one for each against the rest, from a single prepared copy of X. `init` has a model for each fit.
LINREGC_API std::vector<ClassifierFit> pocket_one_vs_rest(const MatrixView& X, const MatrixView& y,
                                                          Index classes,
                                                          const PocketOptions& options = {});

// PLA as scikit-learn runs it: in whole epochs, with weights, until its loss stops falling. It
// keeps no history.
struct EpochOptions : PerceptronOptions {
  EpochOptions() {
    max_updates = std::numeric_limits<Index>::max();
    max_epochs = 1'000;
  }
  bool shuffle = true;  // each epoch, if the order is cyclic
  // It stops after `patience` epochs in a row whose mean of max(0, -y * score) is not this far
  // below the least before.
  std::optional<double> tol = 1e-3;
  Index patience = 5;
  // An update is times the rate, the row's weight and its class's. Against the rest, those count
  // as 1.
  double rate = 1;
  MatrixView sample_weight;
  std::vector<double> class_weight;
  // Unless the last weights make no error, return their mean over every row visited, which is
  // steadier where the classes overlap.
  bool average = false;
  // To go on from an earlier chunk, give its weights as `init`, and its `columns` here.
  std::vector<double> columns;
};

struct EpochFits {
  std::vector<ClassifierFit> fits;
  Index n_epochs = 0;           // the most of any fit
  std::vector<double> columns;  // the measures that standardise all the rows so far
};

LINREGC_API EpochFits perceptron_by_epochs(const MatrixView& X, const MatrixView& y, Index classes,
                                           const EpochOptions& options = {});

// Writes each row's class to `out`. predict() gives the scores.
LINREGC_API void classify(const LinearModel& model, const std::array<double, 2>& classes,
                          const MatrixView& X, double* out, const RunOptions& options = {});

// The share of rows that each of the models in `steps` misclassifies, in one pass over X.
LINREGC_API std::vector<double> misclassification_curve(const LinearModel& steps,
                                                        const std::array<double, 2>& classes,
                                                        const MatrixView& X, const MatrixView& y,
                                                        const RunOptions& options = {});

}  // namespace linregc
