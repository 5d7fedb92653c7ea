// The lasso and the elastic net, which minimise
//   sum of w r^2 / (2 sum of w) + alpha l1_ratio |b|_1 + alpha (1 - l1_ratio) |b|^2 / 2.
// Zeros are exact, and the optimality conditions hold to 1e-10 of alpha.
#pragma once

#include <vector>

#include "linregc/cross_validation.hpp"

namespace linregc {

struct NetOptions {
  double l1_ratio = 1;
  // b is each coefficient times its column's standard deviation, and otherwise the coefficient
  // itself. If true, the ridge part is also divided by y's standard deviation, as in glmnet.
  bool standardize = true;
  bool positive = false;  // no coefficient may be negative
};

struct LassoOptions : RegressionOptions, NetOptions {};

// Its models are those of y's targets, or for a path those of each alpha.
struct LassoFit : LinearModel, Warnings {
  std::vector<double> alphas;
  std::vector<double> in_sample_error;  // for each model: the weighted mean squared residual
  std::vector<double> r2;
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
  // For each alpha: the weighted mean squared error of the rows that were held out, and its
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
