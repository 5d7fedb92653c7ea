// How cross-validation divides the rows, and ridge's.
#pragma once

#include <cstdint>
#include <vector>

#include "linregc/likelihood.hpp"

namespace linregc {

// Rows by their numbers among those that are not skipped.
struct TrainAndTest {
  std::vector<Index> train;
  std::vector<Index> test;
};

struct FoldOptions {
  // The rows of positive weight are dealt at random to so many folds, whose sizes differ by at most
  // one. With a fold for each row, ridge_cv leaves each out exactly, from one fit for each alpha.
  Index folds = 5;
  std::uint64_t seed = 0;
  // If false, those folds are contiguous runs of the rows of any weight, as in scikit-learn.
  bool shuffle = true;
  // Optional, one for each row: rows with the same label form a fold.
  const Index* fold_labels = nullptr;
  // Optional, in place of either: any folds at all.
  std::vector<TrainAndTest> splits;
  bool keep_fold_errors = false;
};

// What a fit with a penalty says of its family. With the squared loss and no offset, it has no
// deviances.
struct Deviances {
  Link link = Link::identity;  // as it was chosen
  bool has_offset = false;
  bool has_exposure = false;
  std::vector<double> deviance;  // for each alpha that was fitted to all the rows
  double null_deviance = 0;      // of an intercept and the offset
};

// With a family, it minimises the deviance + alpha * |coef|^2, and folds are scored by their mean
// deviance. Rows of classes are dealt evenly by class. There are no `trials`, and the negative
// binomial needs its `theta`.
struct RidgeCvOptions : RunOptions, FoldOptions, FamilyOptions {
  MatrixView sample_weight;
  bool fit_intercept = true;
  bool keep_residuals = false;      // only with a fold for each row, and with given alphas
  bool keep_target_errors = false;  // only with fewer folds, and with given alphas
};

// Under any loss but the squared one, it has only the model, the warnings, n_samples, and
// in_sample_error and r2 as in LassoFit.
struct RidgeCvFit : LeastSquaresFit, Deviances {
  double alpha = 0;  // the first with the least error
  std::vector<double> alphas;
  // One for each alpha: the weighted mean squared error of the rows that were held out.
  std::vector<double> cv_error;
  // If asked for: the same for each alpha and fold, with NaN where a fold has no weight.
  std::vector<double> fold_errors;
  // If asked for: alphas x rows x targets, each y less its prediction by the other rows' fit.
  std::vector<double> left_out_residuals;
  // If asked for: alphas x folds x targets, each target's own fold_errors.
  std::vector<double> target_errors;
};

// Returns the fit to all rows at the best alpha.
LINREGC_API RidgeCvFit ridge_cv(const MatrixView& X, const MatrixView& y,
                                const std::vector<double>& alphas,
                                const RidgeCvOptions& options = {});
// The same on a grid of its own, which reaches past the best on both sides.
LINREGC_API RidgeCvFit ridge_cv_on_grid(const MatrixView& X, const MatrixView& y,
                                        const RidgeCvOptions& options = {});

}  // namespace linregc
