/* Logistic regression. y holds classes from 0 to c - 1. Two give one target, and more give c. */
#pragma once

#include "linregc/c/accumulator.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha;
  linregc_numbers class_weight; /* optional: one for each class */
  int balanced;
  int covariance; /* the rest as for least squares, but without HC2 and HC3 */
  int64_t lags;
  linregc_keys cluster;
  const int64_t *time, *panel;
  int weight_kind;
  /* These are for two classes, and for linregc_logistic alone. */
  linregc_keys absorb;
  linregc_indices base_columns;
  int firth;       /* Firth's penalty, which makes the estimates finite */
  int64_t history; /* if not 0, the details have every step; not with `absorb` or `firth` */
} linregc_logistic_options;
LINREGC_C_API void linregc_logistic_init(linregc_logistic_options* options, size_t size);

LINREGC_C_API linregc_status linregc_logistic(linregc_matrix X, linregc_matrix y,
                                              const linregc_logistic_options* options,
                                              linregc_fit* fit, linregc_message* message);

/* `details` are those of a fit with `firth`. It writes the low and the high limit of the intercept,
 * and then of each coefficient. `level` is at most 0.999999. */
LINREGC_C_API linregc_status linregc_profile_intervals(const linregc_details* details, double level,
                                                       double* out, linregc_message* message);

/* Writes X.rows x c probabilities. With absorbed effects, use linregc_means_of_predictors. */
LINREGC_C_API linregc_status linregc_probabilities(linregc_model model, linregc_matrix X,
                                                   const linregc_run_options* options, double* out,
                                                   linregc_message* message);
/* `error` is the share misclassified. Either may be null. */
LINREGC_C_API linregc_status linregc_evaluate_classes(linregc_model model, linregc_matrix X,
                                                      linregc_matrix y,
                                                      const linregc_run_options* options,
                                                      double* log_loss, double* error,
                                                      linregc_message* message);

/* For rows that lie in several parts, all of which the accumulator has seen, with any y. `ask` gets
 * the options' `user`. It gives the request to linregc_logistic_pass in each part, and puts their
 * answers, of `length` numbers each, one after another. It returns non-zero to cancel. */
typedef int (*linregc_ask)(linregc_numbers request, double* answers, int64_t length, void* user);
LINREGC_C_API linregc_status linregc_logistic_in_parts(const linregc_accumulator* accumulator,
                                                       int64_t classes, int64_t parts,
                                                       linregc_ask ask,
                                                       const linregc_logistic_options* options,
                                                       linregc_fit* fit, linregc_message* message);
LINREGC_C_API linregc_status linregc_logistic_pass(
    linregc_matrix X, linregc_matrix y, linregc_matrix sample_weight, linregc_numbers request,
    const linregc_run_options* options, double* answer, int64_t length, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
