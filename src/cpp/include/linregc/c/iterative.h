/* Gradient descent, the perceptron learning algorithm (PLA) and pocket. */
#pragma once

#include "linregc/c/fit.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

enum { LINREGC_CONVERGED, LINREGC_LOSS_THRESHOLD, LINREGC_MAX_EPOCHS };
enum { LINREGC_CYCLIC, LINREGC_RANDOM };
enum { LINREGC_FROM_ZEROS, LINREGC_FROM_LEAST_SQUARES };

typedef struct {
  LINREGC_COMMON_OPTIONS;
  linregc_matrix sample_weight;
  double alpha;
  double learning_rate; /* 0 means automatic */
  int64_t max_epochs;
  double tol, loss_threshold;
  const double *init_coef, *init_intercept; /* shaped as in linregc_fit; null means zeros */
  int64_t history;                          /* if not 0, the details have every step */
} linregc_gradient_descent_options;
LINREGC_C_API void linregc_gradient_descent_init(linregc_gradient_descent_options* options,
                                                 size_t size);

LINREGC_C_API linregc_status linregc_gradient_descent(
    linregc_matrix X, linregc_matrix y, const linregc_gradient_descent_options* options,
    linregc_fit* fit, linregc_message* message);

typedef struct {
  LINREGC_COMMON_OPTIONS;
  int64_t max_updates;
  int64_t max_epochs; /* for PLA; -1 means no limit */
  int64_t refine;     /* for pocket */
  int order, standardize, start;
  uint64_t seed;
  const double *init_coef, *init_intercept; /* if given, they take the place of `start` */
  int64_t history;                          /* if not 0, the details have every step */
} linregc_classifier_options;
LINREGC_C_API void linregc_perceptron_init(linregc_classifier_options* options, size_t size);
LINREGC_C_API void linregc_pocket_init(linregc_classifier_options* options, size_t size);

LINREGC_C_API linregc_status linregc_perceptron(linregc_matrix X, linregc_matrix y,
                                                const linregc_classifier_options* options,
                                                linregc_fit* fit, linregc_message* message);
LINREGC_C_API linregc_status linregc_pocket(linregc_matrix X, linregc_matrix y,
                                            const linregc_classifier_options* options,
                                            linregc_fit* fit, linregc_message* message);

/* For the next two, y holds classes from 0 to classes - 1. The fit has one target for two classes,
 * and otherwise one for each against the rest. Its error is their mean. */
LINREGC_C_API linregc_status linregc_pocket_one_vs_rest(linregc_matrix X, linregc_matrix y,
                                                        int64_t classes,
                                                        const linregc_classifier_options* options,
                                                        linregc_fit* fit, linregc_message* message);

/* PLA in whole epochs, which n_steps counts. classifiers.hpp explains the options. */
typedef struct {
  LINREGC_COMMON_OPTIONS;
  int64_t max_updates, max_epochs, patience;
  int order, standardize, start, shuffle, average;
  uint64_t seed;
  const double *init_coef, *init_intercept;
  double tol; /* negative for none */
  double rate;
  linregc_matrix sample_weight;
  const double* class_weight;
  double* columns; /* for data in chunks: 6 x d numbers, 0 at first, which each call updates */
} linregc_epoch_options;
LINREGC_C_API void linregc_epoch_init(linregc_epoch_options* options, size_t size);
LINREGC_C_API linregc_status linregc_perceptron_by_epochs(linregc_matrix X, linregc_matrix y,
                                                          int64_t classes,
                                                          const linregc_epoch_options* options,
                                                          linregc_fit* fit,
                                                          linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
