/* Instrumental variables, by two-stage least squares. */
#pragma once

#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight; /* all as for least squares */
  int covariance, weight_kind;
  int64_t lags;
  linregc_keys cluster, absorb;
  linregc_indices base_columns;
  const int64_t *time, *panel;
} linregc_iv_options;
LINREGC_C_API void linregc_iv_init(linregc_iv_options* options, size_t size);

/* The fit has a coefficient for each column of X, and then for each of `endogenous`. X may be all
 * zeros, as a struct, if there are no other features. */
LINREGC_C_API linregc_status linregc_iv(linregc_matrix X, linregc_matrix y,
                                        linregc_matrix endogenous, linregc_matrix instruments,
                                        const linregc_iv_options* options, linregc_fit* fit,
                                        linregc_message* message);

/* The Anderson-Rubin set of a fit with one endogenous feature, as pairs of low and high. `out` has
 * room for `capacity` pairs, and *count gets how many there are. One more than there are
 * instruments is always enough. */
LINREGC_C_API linregc_status linregc_anderson_rubin(const linregc_details* details, double level,
                                                    double* out, int64_t capacity, int64_t* count,
                                                    linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
