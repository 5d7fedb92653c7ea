/* Least squares and ridge. */
#pragma once

#include "linregc/c/fit.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

enum {
  LINREGC_CLASSICAL,
  LINREGC_HC0,
  LINREGC_HC1,
  LINREGC_HC2,
  LINREGC_HC3,
  LINREGC_HAC,
  LINREGC_AUTO
};
enum { LINREGC_RELATIVE_WEIGHTS, LINREGC_FREQUENCY_WEIGHTS };

/* Columns of keys, each with one for every row of X, skipped rows included. */
typedef struct {
  const int64_t* const* columns;
  int64_t count;
} linregc_keys;

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha;
  int covariance;   /* up to HC3 for groups, and classical for an accumulator and windows */
  int drop_missing; /* for groups and windows: skip rows that hold a NaN */
  int64_t min_rows; /* for groups and windows; 0 means the default */
  int positive;     /* for one fit and an accumulator: no coefficient may be negative */
  /* These are for linregc_least_squares alone. */
  int keep_state; /* give the details a state for linregc_accumulator_create */
  int64_t lags;   /* for HAC; -1 means automatic */
  linregc_keys cluster, absorb;
  linregc_indices base_columns; /* to fix at 0, if `absorb` makes them dependent */
  const int64_t *time, *panel;  /* for HAC: each is null, or a column of keys */
  /* For every call that fits. */
  int weight_kind;
  /* For windows: weights halve in so many rows, or in so many units of the times. 0 means never. */
  double halflife, time_halflife;
} linregc_least_squares_options;
LINREGC_C_API void linregc_least_squares_init(linregc_least_squares_options* options, size_t size);

LINREGC_C_API linregc_status linregc_least_squares(linregc_matrix X, linregc_matrix y,
                                                   const linregc_least_squares_options* options,
                                                   linregc_fit* fit, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
