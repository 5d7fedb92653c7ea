// The search for alpha by cross-validation, under any loss.
#pragma once

#include <functional>
#include <vector>

#include "linalg/matrix.hpp"
#include "penalty/grids.hpp"

namespace linregc {

// What a model gives the search.
struct FoldLosses {
  // A row for each alpha and a column for each fold: the weighted sum of the held-out rows' losses.
  // A falling grid is asked for in order, so each fold can go on from its last solution.
  std::function<Matrix<double>(const std::vector<double>& alphas)> at;
  std::vector<double> weights;  // that each fold holds out
  int exponent = 0;             // a mean loss times 2^exponent is in the caller's units
};

// In the caller's units.
struct ErrorCurve {
  std::vector<double> alphas;
  std::vector<double> cv_error;     // the weighted mean loss of all the rows held out
  std::vector<double> cv_stderr;    // its standard error over the folds
  std::vector<double> fold_errors;  // if kept: alphas x folds, and NaN where a fold has no weight
  Index best = 0;                   // the first of least error
  Index within_one_stderr = 0;      // the largest alpha within a standard error of that
};

// Each of these throws InputError if the folds hold out no weight.

// Tries just these alphas.
ErrorCurve search_alphas(const FoldLosses& losses, const std::vector<double>& alphas,
                         bool keep_fold_errors);

// Goes on down the grid while its last alpha is the best, until the error has levelled off or the
// grid has reached its limit. It may ask for a few more alphas than it returns.
ErrorCurve search_downwards(const FoldLosses& losses, const FallingGrid& grid,
                            bool keep_fold_errors);

// Adds to ascending alphas at whichever end is the best, until the error there stops falling. Its
// `best` is never at an end.
ErrorCurve search_both_ways(const FoldLosses& losses, const std::vector<double>& alphas,
                            bool keep_fold_errors);

}  // namespace linregc
