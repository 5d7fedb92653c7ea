/* How cross-validation divides the rows, and ridge's. */
#pragma once

#include "linregc/c/glm.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

/* Rows by their numbers among those that are not skipped. */
typedef struct {
  linregc_indices train, test;
} linregc_split;

typedef struct {
  int64_t count;               /* of folds, or of `splits` */
  const int64_t* labels;       /* optional, one for each row: rows with the same form a fold */
  const linregc_split* splits; /* optional: any folds at all */
  int64_t keep_errors;         /* if not 0, the details have fold_errors */
} linregc_folds;

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  const double* alphas; /* null means a grid of its own, of any length */
  int64_t n_alphas;
  linregc_folds folds;
  uint64_t seed;   /* from which the rows are dealt to a count of folds */
  int64_t shuffle; /* if 0, those folds are contiguous */
  /* As for linregc_glm, but the negative binomial needs its theta. With LINREGC_MULTINOMIAL, y
   * numbers the classes from 0, and more than two have a target each. */
  int family, link;
  double power, theta;
  linregc_matrix offset, exposure;
} linregc_ridge_cv_options;
LINREGC_C_API void linregc_ridge_cv_init(linregc_ridge_cv_options* options, size_t size);

/* Fits all the rows at the alpha of least error, which is alphas.data[best] in the details. */
LINREGC_C_API linregc_status linregc_ridge_cv(linregc_matrix X, linregc_matrix y,
                                              const linregc_ridge_cv_options* options,
                                              linregc_fit* fit, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
