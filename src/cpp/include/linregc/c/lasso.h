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
  linregc_folds folds; /* this and the rest are for linregc_lasso_cv */
  uint64_t seed;       /* from which the rows are dealt to a count of folds */
  int64_t shuffle;     /* if 0, those folds are contiguous */
  int64_t extend_grid; /* if not 0, a grid goes on while its last alpha is the best */
  int64_t max_alphas;  /* the models that the fit's arrays have room for, if more than n_alphas */
  /* As for linregc_glm, but the negative binomial needs its theta. With LINREGC_MULTINOMIAL, y
   * numbers the classes from 0, and more than two have a target each. */
  int family, link;
  double power, theta;
  linregc_matrix offset, exposure;
  linregc_numbers penalty_factor; /* optional: multiplies each feature's penalty */
} linregc_lasso_options;
LINREGC_C_API void linregc_lasso_init(linregc_lasso_options* options, size_t size);

LINREGC_C_API linregc_status linregc_lasso(linregc_matrix X, linregc_matrix y,
                                           const linregc_lasso_options* options, linregc_fit* fit,
                                           linregc_message* message);

/* y has one column, and the fit has n_alphas targets: the model of each alpha, largest first.
 * With k > 2 classes each alpha has k targets, but one r2 and one in_sample_error. */
LINREGC_C_API linregc_status linregc_lasso_path(linregc_matrix X, linregc_matrix y,
                                                const linregc_lasso_options* options,
                                                linregc_fit* path, linregc_message* message);
/* The same, and the details say which alpha is best. If the grid goes on past the room in the fit's
 * arrays, its largest alphas are left out, but never `best` or `within_one_stderr`. */
LINREGC_C_API linregc_status linregc_lasso_cv(linregc_matrix X, linregc_matrix y,
                                              const linregc_lasso_options* options,
                                              linregc_fit* path, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
