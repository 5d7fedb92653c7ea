/* Using a model on new data. `classes` points to a classifier's two. */
#pragma once

#include "linregc/c/common.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

/* Writes X.rows x coef.rows scores to `out`, where coef has a row for each target. With `classes`,
 * it writes the class of each score. */
LINREGC_C_API linregc_status linregc_predict(linregc_matrix X, linregc_matrix coef,
                                             const double* intercept, const double* classes,
                                             int threads, double* out, linregc_message* message);

/* The same two, with options. */
LINREGC_C_API linregc_status linregc_scores(linregc_model model, linregc_matrix X,
                                            const linregc_run_options* options, double* out,
                                            linregc_message* message);
LINREGC_C_API linregc_status linregc_classify(linregc_model model, const double* classes,
                                              linregc_matrix X, const linregc_run_options* options,
                                              double* out, linregc_message* message);

/* Both are averages over the targets, and either may be null. */
LINREGC_C_API linregc_status linregc_evaluate(linregc_model model, linregc_matrix X,
                                              linregc_matrix y, const linregc_run_options* options,
                                              double* mean_squared_error, double* r2,
                                              linregc_message* message);

/* Writes the mean squared error of each step of a history; with `classes`, the share of rows that
 * it misclassifies. Any model is a history of one step. */
LINREGC_C_API linregc_status linregc_error_curve(linregc_model steps, const double* classes,
                                                 linregc_matrix X, linregc_matrix y,
                                                 const linregc_run_options* options, double* out,
                                                 linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
