/* Data that is more than a matrix: separate columns, factors, sparse rows, and rows to skip. */
#pragma once

#include "linregc/c/common.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

enum { LINREGC_TABLE = 100, LINREGC_ANNOTATED }; /* the dtypes of the matrices that stand for it */

/* A run of a column's rows. Either mask is optional, and makes a row null. */
typedef struct {
  const void* data;
  int64_t rows, stride;
  const uint8_t* valid; /* as in Arrow: a bit for each row from `first_bit` on, 0 for a null */
  int64_t first_bit;
  const uint8_t* missing; /* as in pandas: a byte for each row, 1 for a null and otherwise 0 */
} linregc_chunk;

typedef struct {
  int dtype;
  const linregc_chunk* chunks;
  int64_t count;
  double epsilon; /* 0, or that of a narrower type which the numbers were first stored in */
} linregc_column;

/* Columns, factors and sparse rows side by side, which give their features in the order that they
 * were added. A table borrows their values. A failed call leaves it as it was. */
typedef struct linregc_table linregc_table;
LINREGC_C_API linregc_status linregc_table_create(int64_t rows, linregc_table** created,
                                                  linregc_message* message);
LINREGC_C_API void linregc_table_free(linregc_table* table);
LINREGC_C_API linregc_status linregc_table_add_column(linregc_table* table, linregc_column column,
                                                      linregc_message* message);
/* The codes run from 0 to levels - 1. Each level but `base` gives a feature; -1 means no base. */
LINREGC_C_API linregc_status linregc_table_add_factor(linregc_table* table, linregc_column codes,
                                                      int64_t levels, int64_t base,
                                                      linregc_message* message);
/* Any factor. Each code has one of the `dummies`, or -1 for none, or -2 to count as a null. With
 * `count` multipliers, each dummy gives a feature for each of them. */
LINREGC_C_API linregc_status linregc_table_add_dummies(linregc_table* table, linregc_column codes,
                                                       linregc_indices dummy_of_code,
                                                       int64_t dummies,
                                                       const linregc_column* multipliers,
                                                       int64_t count, linregc_message* message);
/* Compressed sparse rows, from three vectors. Indices may be unsorted, and repeated ones add up. */
LINREGC_C_API linregc_status linregc_table_add_csr(linregc_table* table, int64_t cols,
                                                   linregc_matrix starts, linregc_matrix indices,
                                                   linregc_matrix values, linregc_message* message);
/* What any call takes as X, y or weights, for as long as the table lives. */
LINREGC_C_API linregc_matrix linregc_table_view(const linregc_table* table);

/* A matrix or a table's view, with more about it. Skip the same rows in X, y and the weights. */
typedef struct {
  size_t size;
  linregc_matrix matrix;
  linregc_indices skipped;  /* ascending; results for each row are for the others alone */
  const char* const* names; /* these two are optional, with one for each column */
  const double* epsilon;
} linregc_annotation;
LINREGC_C_API void linregc_annotation_init(linregc_annotation* annotation, size_t size);
/* What any call takes in the matrix's place, for as long as the annotation lives. */
LINREGC_C_API linregc_matrix linregc_annotated(const linregc_annotation* annotation);

/* Lists the rows in which any of the `count` matrices has a NaN or a null, and sets `found` to
 * their number. `rows` is null, or has room for every row. */
LINREGC_C_API linregc_status linregc_missing_rows(const linregc_matrix* matrices, int64_t count,
                                                  const linregc_run_options* options, int64_t* rows,
                                                  int64_t* found, linregc_message* message);
/* Writes how many rows of positive weight have each code from 0 to codes - 1. */
LINREGC_C_API linregc_status linregc_count_codes(linregc_matrix column, int64_t codes,
                                                 linregc_matrix sample_weight,
                                                 const linregc_run_options* options, int64_t* out,
                                                 linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
