/* Quantile regression, and Huber's. Their covariance is AUTO, HC0, HC1 or HAC. */
#pragma once

#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

typedef struct {
  LINREGC_COMMON_OPTIONS;
  double q, l1;
  linregc_matrix sample_weight; /* the rest as for least squares */
  int covariance, weight_kind;
  int64_t lags;
  linregc_keys cluster;
  const int64_t *time, *panel;
} linregc_quantile_options;
LINREGC_C_API void linregc_quantile_init(linregc_quantile_options* options, size_t size);

LINREGC_C_API linregc_status linregc_quantile(linregc_matrix X, linregc_matrix y,
                                              const linregc_quantile_options* options,
                                              linregc_fit* fit, linregc_message* message);

typedef struct {
  LINREGC_COMMON_OPTIONS;
  double epsilon, alpha;
  linregc_matrix sample_weight; /* the rest as for least squares */
  int covariance, weight_kind;
  int64_t lags;
  linregc_keys cluster;
  const int64_t *time, *panel;
} linregc_huber_options;
LINREGC_C_API void linregc_huber_init(linregc_huber_options* options, size_t size);

LINREGC_C_API linregc_status linregc_huber(linregc_matrix X, linregc_matrix y,
                                           const linregc_huber_options* options, linregc_fit* fit,
                                           linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
