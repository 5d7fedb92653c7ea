/* A fit for each group or window. Keys and times have one for each row that is not skipped. */
#pragma once

#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

/* As in linregc_fit, for one fit after another. After a failed call the arrays mean nothing. */
typedef struct {
  size_t size;
  double *coef, *coef_stderr, *intercept, *intercept_stderr, *r2;
  int64_t *n_samples, *rank;
  double* sigma;
  int64_t *too_short,
      *rank_deficient;        /* one number each: the fits that are NaN, or of least norm */
  double* degrees_of_freedom; /* of each fit's t tests */
} linregc_fits;
LINREGC_C_API void linregc_fits_init(linregc_fits* fits, size_t size);

/* One fit for each distinct key, in ascending order. First find their number with
 * linregc_group_keys, which also lists them if `distinct` is not null. */
LINREGC_C_API linregc_status linregc_group_keys(const int64_t* keys, int64_t rows, int64_t* count,
                                                int64_t* distinct, linregc_message* message);
LINREGC_C_API linregc_status
linregc_grouped_least_squares(linregc_matrix X, linregc_matrix y, const int64_t* keys,
                              const linregc_least_squares_options* options,
                              const linregc_fits* fits, linregc_message* message);

/* One fit for each row, of the window that ends there. A window of 0 expands from the first row. */
LINREGC_C_API linregc_status
linregc_rolling_least_squares(linregc_matrix X, linregc_matrix y, int64_t window,
                              const linregc_least_squares_options* options,
                              const linregc_fits* fits, linregc_message* message);

/* Windows within the groups of `keys`, in the order of `times`; either may be null. They have so
 * many rows, or the times in (t - duration, t]. If both are 0, they expand. */
typedef struct {
  const int64_t *keys, *times;
  int64_t length;
  uint64_t duration;
} linregc_windows;
LINREGC_C_API linregc_status
linregc_windowed_least_squares(linregc_matrix X, linregc_matrix y, linregc_windows windows,
                               const linregc_least_squares_options* options,
                               const linregc_fits* fits, linregc_message* message);
/* Writes, for each row, the row `lag` places earlier in its group, or -1. With a positive lag, that
 * row's fit has not seen this one. For fits with a time_halflife and no length, give a duration. */
LINREGC_C_API linregc_status linregc_earlier_rows(linregc_windows windows, int64_t rows,
                                                  int64_t lag, const linregc_run_options* options,
                                                  int64_t* out, linregc_message* message);

/* `first` is the first of `count` fits that lie one after another. Writes X.rows x targets numbers:
 * row i by fit number fit_of_row[i], or NaN if that is negative. */
LINREGC_C_API linregc_status linregc_predict_each(linregc_model first, int64_t count,
                                                  linregc_matrix X, const int64_t* fit_of_row,
                                                  const linregc_run_options* options, double* out,
                                                  linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
