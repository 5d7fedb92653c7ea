// The perceptron learning algorithm (PLA) and pocket.
//
// y holds exactly two values, of which the larger counts as +1 and the smaller as -1. A row is a
// mistake when y * score <= 0, and the update is coef += y * x, intercept += y.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "linregc/common.hpp"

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

struct ClassifierFit : LinearModel {
  std::array<double, 2> classes{};  // ascending; the second is predicted where the score is above 0
  double in_sample_error = 0;       // the share of rows misclassified
  Index n_samples = 0;
  Index n_updates = 0;
  Index best_update = 0;   // the update whose weights were kept: for PLA, the last
  bool converged = false;  // no row is misclassified
  History history;         // of PLA's path
  std::string warning;     // empty, unless PLA reached a limit
};

// Returns the last weights.
LINREGC_API ClassifierFit perceptron(const MatrixView& X, const MatrixView& y,
                                     const PerceptronOptions& options = {});

// Follows PLA, and returns the first weights that made the fewest errors.
LINREGC_API ClassifierFit pocket(const MatrixView& X, const MatrixView& y,
                                 const PocketOptions& options = {});

// Writes each row's class to `out`. predict() gives the scores.
LINREGC_API void classify(const LinearModel& model, const std::array<double, 2>& classes,
                          const MatrixView& X, double* out, const RunOptions& options = {});

// The share of rows that each of the models in `steps` misclassifies, in one pass over X.
LINREGC_API std::vector<double> misclassification_curve(const LinearModel& steps,
                                                        const std::array<double, 2>& classes,
                                                        const MatrixView& X, const MatrixView& y,
                                                        const RunOptions& options = {});

}  // namespace linregc
