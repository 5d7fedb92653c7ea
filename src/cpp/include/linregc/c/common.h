/* What every call shares: statuses, matrices, threads and progress. */
#pragma once

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#include "linregc/export.h"

#ifdef __cplusplus
#define LINREGC_BEGIN_C extern "C" {
#define LINREGC_END_C }
#else
#define LINREGC_BEGIN_C
#define LINREGC_END_C
#endif

LINREGC_BEGIN_C

typedef enum {
  LINREGC_OK,
  LINREGC_INVALID_INPUT,
  LINREGC_DIVERGED,
  LINREGC_CANCELLED,
  LINREGC_OUT_OF_MEMORY,
  LINREGC_INTERNAL_ERROR
} linregc_status;

/* After a failure, its cause. After a success, a warning or "". */
typedef struct {
  char text[1024];
} linregc_message;

enum {
  LINREGC_FLOAT64,
  LINREGC_FLOAT32,
  LINREGC_INT8,
  LINREGC_INT16,
  LINREGC_INT32,
  LINREGC_INT64,
  LINREGC_UINT8,
  LINREGC_UINT16,
  LINREGC_UINT32,
  LINREGC_UINT64,
  LINREGC_BIT /* for a table's columns alone: Arrow's booleans */
};

/* Strides count elements. A vector has one column; all zeros stands for an argument left out. */
typedef struct {
  const void* data;
  int dtype;
  int64_t rows, cols, row_stride, col_stride;
} linregc_matrix;

/* Contiguous rows, as in a C array. */
LINREGC_C_API linregc_matrix linregc_doubles(const double* data, int64_t rows, int64_t cols);
LINREGC_C_API linregc_matrix linregc_floats(const float* data, int64_t rows, int64_t cols);

/* Borrowed arrays, which may be empty. */
typedef struct {
  const double* data;
  int64_t count;
} linregc_numbers;
typedef struct {
  const int64_t* data;
  int64_t count;
} linregc_indices;

/* coef is targets x features, one target after another, and each target has an intercept. */
typedef struct {
  const double *coef, *intercept;
  int64_t targets, features;
} linregc_model;

/* Called on the calling thread about 20 times a second, and at the end. Non-zero cancels. */
typedef int (*linregc_progress)(int64_t done, int64_t total, void* user);

/* The fields that the options of every fit start with. 0 threads means the default number. */
#define LINREGC_COMMON_OPTIONS \
  size_t size;                 \
  int threads;                 \
  int fit_intercept;           \
  linregc_progress progress;   \
  void* user;                  \
  const char* const* column_names /* optional, for messages */

/* The options of a call that fits nothing. */
typedef struct {
  size_t size;
  int threads;
  int predict_missing; /* for scores, probabilities and predict_each: a row with a NaN gives NaN */
  linregc_progress progress;
  void* user;
} linregc_run_options;
LINREGC_C_API void linregc_run_init(linregc_run_options* options, size_t size);

LINREGC_C_API const char* linregc_version(void);
LINREGC_C_API linregc_status linregc_instruction_set(const char** name, linregc_message* message);
LINREGC_C_API linregc_status linregc_default_threads(int* threads, linregc_message* message);
/* For the whole process. 0 clears the limit. */
LINREGC_C_API linregc_status linregc_set_thread_limit(int threads, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
