/* The C99 API. The C++ headers beside this one explain each option in full.
 *
 * Calls borrow their inputs and write to the caller's memory. None throws, prints or aborts, and
 * any may run on several threads at once. A null `options` means the defaults, and `message` may be
 * null too. Start each struct that has a `size` with its _init function: later versions only add
 * fields at the end, and `size` tells them which ones an older program has. */
#pragma once

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#include "linregc/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  LINREGC_OK,
  LINREGC_INVALID_INPUT,
  LINREGC_DIVERGED,
  LINREGC_CANCELLED,
  LINREGC_OUT_OF_MEMORY,
  LINREGC_INTERNAL_ERROR
} linregc_status;

enum { LINREGC_FLOAT64, LINREGC_FLOAT32 };
enum { LINREGC_CLASSICAL, LINREGC_HC0, LINREGC_HC1, LINREGC_HC2, LINREGC_HC3 };
enum { LINREGC_CONVERGED, LINREGC_LOSS_THRESHOLD, LINREGC_MAX_EPOCHS };
enum { LINREGC_CYCLIC, LINREGC_RANDOM };
enum { LINREGC_FROM_ZEROS, LINREGC_FROM_LEAST_SQUARES };

/* After a failure, its cause. After a success, a warning or "". */
typedef struct {
  char text[1024];
} linregc_message;

/* Strides count elements. A vector has one column; all zeros stands for an argument left out. */
typedef struct {
  const void* data;
  int dtype;
  int64_t rows, cols, row_stride, col_stride;
} linregc_matrix;

/* Contiguous rows, as in a C array. */
LINREGC_API linregc_matrix linregc_doubles(const double* data, int64_t rows, int64_t cols);
LINREGC_API linregc_matrix linregc_floats(const float* data, int64_t rows, int64_t cols);

/* Called on the calling thread about 20 times a second, and at the end. Return non-zero to cancel.
 */
typedef int (*linregc_progress)(int64_t done, int64_t total, void* user);

/* The fields that every options struct starts with. 0 threads means the default number. */
#define LINREGC_COMMON_OPTIONS \
  size_t size;                 \
  int threads;                 \
  int fit_intercept;           \
  linregc_progress progress;   \
  void* user;                  \
  const char* const* column_names /* optional, for messages */

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha;
  int covariance;   /* must be classical for an accumulator, groups and windows */
  int drop_missing; /* for groups and windows: skip rows that hold a NaN */
  int64_t min_rows; /* for groups and windows; 0 means the default */
} linregc_least_squares_options;

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha;
  double learning_rate; /* 0 means automatic */
  int64_t max_epochs;
  double tol, loss_threshold;
  const double *init_coef, *init_intercept; /* shaped as in linregc_fit; null means zeros */
} linregc_gradient_descent_options;

typedef struct {
  LINREGC_COMMON_OPTIONS;
  int64_t max_updates;
  int64_t max_epochs; /* for PLA; -1 means no limit */
  int64_t refine;     /* for pocket */
  int order, standardize, start;
  uint64_t seed;
  const double *init_coef, *init_intercept; /* if given, they take the place of `start` */
} linregc_classifier_options;

/* Point the arrays at your own memory; those left null are skipped. With d columns in X and k in y,
 * the first two hold k x d numbers and the next three k. A failed call writes nothing. */
typedef struct {
  size_t size;
  double *coef, *coef_stderr, *intercept, *intercept_stderr, *r2; /* errors and r2: least squares */
  double in_sample_error;
  int64_t n_samples;
  int64_t rank; /* these two for least squares */
  double condition;
  int64_t n_steps; /* epochs or updates */
  int converged;
  int stop_reason; /* these two for gradient descent */
  double learning_rate;
  double classes[2]; /* for the classifiers: classes[1] is predicted where the score is above 0 */
  int64_t best_update;
} linregc_fit;

/* The same for many fits, one after another. After a failed call the arrays mean nothing. */
typedef struct {
  size_t size;
  double *coef, *coef_stderr, *intercept, *intercept_stderr, *r2;
  int64_t *n_samples, *rank;
} linregc_fits;

/* Pass sizeof the struct. */
LINREGC_API void linregc_least_squares_init(linregc_least_squares_options* options, size_t size);
LINREGC_API void linregc_gradient_descent_init(linregc_gradient_descent_options* options,
                                               size_t size);
LINREGC_API void linregc_perceptron_init(linregc_classifier_options* options, size_t size);
LINREGC_API void linregc_pocket_init(linregc_classifier_options* options, size_t size);
LINREGC_API void linregc_fit_init(linregc_fit* fit, size_t size);
LINREGC_API void linregc_fits_init(linregc_fits* fits, size_t size);

LINREGC_API linregc_status linregc_least_squares(linregc_matrix X, linregc_matrix y,
                                                 const linregc_least_squares_options* options,
                                                 linregc_fit* fit, linregc_message* message);
LINREGC_API linregc_status linregc_gradient_descent(linregc_matrix X, linregc_matrix y,
                                                    const linregc_gradient_descent_options* options,
                                                    linregc_fit* fit, linregc_message* message);
LINREGC_API linregc_status linregc_perceptron(linregc_matrix X, linregc_matrix y,
                                              const linregc_classifier_options* options,
                                              linregc_fit* fit, linregc_message* message);
LINREGC_API linregc_status linregc_pocket(linregc_matrix X, linregc_matrix y,
                                          const linregc_classifier_options* options,
                                          linregc_fit* fit, linregc_message* message);

/* Writes X.rows x coef.rows scores to `out`, where coef has a row for each target. With `classes`,
 * it writes the class of each score. */
LINREGC_API linregc_status linregc_predict(linregc_matrix X, linregc_matrix coef,
                                           const double* intercept, const double* classes,
                                           int threads, double* out, linregc_message* message);

/* One fit for each distinct key, of the X.rows in `keys`, in ascending order. First find their
 * number with linregc_group_keys, which also lists them if `distinct` is not null. */
LINREGC_API linregc_status linregc_group_keys(const int64_t* keys, int64_t rows, int64_t* count,
                                              int64_t* distinct, linregc_message* message);
LINREGC_API linregc_status
linregc_grouped_least_squares(linregc_matrix X, linregc_matrix y, const int64_t* keys,
                              const linregc_least_squares_options* options,
                              const linregc_fits* fits, linregc_message* message);
/* One fit for each row, of the window that ends there. A window of 0 expands from the first row. */
LINREGC_API linregc_status
linregc_rolling_least_squares(linregc_matrix X, linregc_matrix y, int64_t window,
                              const linregc_least_squares_options* options,
                              const linregc_fits* fits, linregc_message* message);

/* Least squares in chunks. One thread at a time may change an accumulator. */
typedef struct linregc_accumulator linregc_accumulator;
/* An empty one if `state` is null and `size` is 0; otherwise the one that was exported. */
LINREGC_API linregc_status linregc_accumulator_create(const double* state, int64_t size,
                                                      linregc_accumulator** created,
                                                      linregc_message* message);
LINREGC_API void linregc_accumulator_free(linregc_accumulator* accumulator);
LINREGC_API linregc_status linregc_accumulator_update(linregc_accumulator* accumulator,
                                                      linregc_matrix X, linregc_matrix y,
                                                      const linregc_least_squares_options* options,
                                                      linregc_message* message);
LINREGC_API linregc_status linregc_accumulator_merge(linregc_accumulator* accumulator,
                                                     const linregc_accumulator* other,
                                                     linregc_message* message);
LINREGC_API linregc_status linregc_accumulator_solve(const linregc_accumulator* accumulator,
                                                     const linregc_least_squares_options* options,
                                                     linregc_fit* fit, linregc_message* message);
/* `size` gives the room in `state`, and gets the length. A null `state` asks only for the length.
 */
LINREGC_API linregc_status linregc_accumulator_export(const linregc_accumulator* accumulator,
                                                      double* state, int64_t* size,
                                                      linregc_message* message);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */
