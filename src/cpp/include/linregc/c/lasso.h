/* The lasso and the elastic net. */
#pragma once

#include "linregc/c/cross_validation.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha, l1_ratio;
  int standardize, positive;
  const double* alphas; /* for a path, in place of alpha; null means a grid of n_alphas */
  int64_t n_alphas;
  double smallest;     /* the grid's last alpha over its first */
  linregc_folds folds; /* for linregc_lasso_cv */
} linregc_lasso_options;
LINREGC_C_API void linregc_lasso_init(linregc_lasso_options* options, size_t size);

LINREGC_C_API linregc_status linregc_lasso(linregc_matrix X, linregc_matrix y,
                                           const linregc_lasso_options* options, linregc_fit* fit,
                                           linregc_message* message);

/* y has one column, and the fit has n_alphas targets: the model of each alpha, largest first. */
LINREGC_C_API linregc_status linregc_lasso_path(linregc_matrix X, linregc_matrix y,
                                                const linregc_lasso_options* options,
                                                linregc_fit* path, linregc_message* message);
/* The same, and the details say which alpha is best. */
LINREGC_C_API linregc_status linregc_lasso_cv(linregc_matrix X, linregc_matrix y,
                                              const linregc_lasso_options* options,
                                              linregc_fit* path, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
