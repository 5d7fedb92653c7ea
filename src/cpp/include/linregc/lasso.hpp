// The lasso and the elastic net, which minimise
//   sum of w r^2 / (2 sum of w) + alpha l1_ratio |b|_1 + alpha (1 - l1_ratio) |b|^2 / 2.
// With a family, its deviance takes the place of the sum of w r^2.
// Zeros are exact, and the optimality conditions hold to 1e-10 of alpha.
#pragma once

#include <vector>

#include "linregc/cross_validation.hpp"

namespace linregc {

struct NetOptions {
  double l1_ratio = 1;
  // b is each coefficient times its column's standard deviation, and otherwise the coefficient
  // itself. If true, a squared loss's ridge part is also divided by y's standard deviation, as in
  // glmnet.
  bool standardize = true;
  bool positive = false;  // no coefficient may be negative
  // Optional: multiplies each feature's penalty. 0 keeps the feature in.
  std::vector<double> penalty_factor;
};

// There are no `trials`, and the negative binomial needs its `theta`.
struct LassoOptions : RegressionOptions, NetOptions, FamilyOptions {};

// Its models are those of y's targets, or for a path those of each alpha. With more than two
// classes, each alpha has a model for each class, but only one of each number below.
struct LassoFit : LinearModel, Warnings, Deviances {
  std::vector<double> alphas;
  // The weighted mean deviance; for the binomial and the multinomial, the share misclassified.
  std::vector<double> in_sample_error;
  std::vector<double> r2;  // the share of the null deviance that is explained
  Index n_samples = 0;
};

LINREGC_API LassoFit lasso(const MatrixView& X, const MatrixView& y, const LassoOptions& options);

// The `alpha` of the options is not used. y has one column.
struct LassoPathOptions : LassoOptions, FoldOptions {
  std::vector<double> alphas;  // which come back in descending order
  // If there are none: so many, on a log scale from the least that zeroes everything to this share
  // of it.
  Index n_alphas = 100;
  double smallest = 1e-3;
  // lasso_cv then goes on at the same spacing while the last alpha is the best. It stops once a
  // tenfold fall in alpha gains under 0.1% of the error, or at 1e-13 of the first alpha.
  bool extend_grid = true;
};

LINREGC_API LassoFit lasso_path(const MatrixView& X, const MatrixView& y,
                                const LassoPathOptions& options = {});

struct LassoCvFit : LassoFit {  // the path of all the rows
  // For each alpha: the weighted mean deviance of the rows that were held out, and its
  // standard error over the folds.
  std::vector<double> cv_error;
  std::vector<double> cv_stderr;
  std::vector<double> fold_errors;  // as in RidgeCvFit
  Index best = 0;                   // the first of least error
  Index within_one_stderr = 0;      // the first whose error is within a standard error of that
};

LINREGC_API LassoCvFit lasso_cv(const MatrixView& X, const MatrixView& y,
                                const LassoPathOptions& options = {});

}  // namespace linregc
