/* Intervals, tests and influence. The parameters are the intercept and then the d coefficients. */
#pragma once

#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

/* Writes X.rows x targets standard errors. With `weight`, which has one row or X.rows, they are
 * those of new observations of that weight; with all zeros in its place, those of the means. */
LINREGC_C_API linregc_status linregc_prediction_stderr(const linregc_uncertainty* uncertainty,
                                                       linregc_matrix X, linregc_matrix weight,
                                                       const linregc_run_options* options,
                                                       double* out, linregc_message* message);

/* A 95% interval reaches linregc_t_quantile(0.975, freedom) standard errors to each side. `freedom`
 * is the degrees of freedom; with clusters, 1 less than their least count; and for logistic
 * regression, INFINITY. The result is NaN unless 0 < probability < 1 and freedom >= 1. */
LINREGC_C_API double linregc_t_quantile(double probability, double freedom);

/* Writes the (d + 1) x (d + 1) covariance of one target's parameters. */
LINREGC_C_API linregc_status linregc_parameter_covariance(const linregc_uncertainty* uncertainty,
                                                          int64_t target,
                                                          const linregc_run_options* options,
                                                          double* out, linregc_message* message);

/* Wald's chi-squared for R parameters = q, given the R.rows differences of the two sides. */
LINREGC_C_API linregc_status linregc_wald_statistic(const linregc_uncertainty* uncertainty,
                                                    int64_t target, linregc_matrix R,
                                                    const double* difference,
                                                    const linregc_run_options* options, double* out,
                                                    linregc_message* message);

/* Arrays of your own; those left null are skipped. The first two are as in linregc_fit, and the
 * others have a number for each row, for each target in turn. */
typedef struct {
  size_t size;
  double *coef, *intercept, *residual, *leverage, *studentized, *cooks_distance;
} linregc_diagnostics;
LINREGC_C_API void linregc_diagnostics_init(linregc_diagnostics* diagnostics, size_t size);
LINREGC_C_API linregc_status linregc_influence(linregc_matrix X, linregc_matrix y,
                                               const linregc_least_squares_options* options,
                                               const linregc_diagnostics* diagnostics,
                                               linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
