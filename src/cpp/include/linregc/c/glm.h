/* Generalised linear models. Their coefficients are those of the linear predictor. */
#pragma once

#include "linregc/c/least_squares.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

enum {
  LINREGC_GAUSSIAN,
  LINREGC_BINOMIAL,
  LINREGC_POISSON,
  LINREGC_NEGATIVE_BINOMIAL,
  LINREGC_GAMMA,
  LINREGC_TWEEDIE,
  LINREGC_MULTINOMIAL /* for the lasso and linregc_ridge_cv alone */
};
enum {
  LINREGC_DEFAULT_LINK,
  LINREGC_IDENTITY_LINK,
  LINREGC_LOG_LINK,
  LINREGC_LOGIT_LINK,
  LINREGC_PROBIT_LINK,
  LINREGC_CLOGLOG_LINK
};
enum { LINREGC_RESPONSE_RESIDUALS, LINREGC_PEARSON_RESIDUALS, LINREGC_DEVIANCE_RESIDUALS };

typedef struct {
  LINREGC_COMMON_OPTIONS;
  int family, link;
  double power;                            /* Tweedie's */
  double theta;                            /* the negative binomial's; 0 asks for its estimate */
  linregc_matrix trials, offset, exposure; /* optional: each has a number for each row */
  linregc_matrix sample_weight;            /* the rest as for least squares, without HC2 and HC3 */
  double alpha;
  int covariance, weight_kind;
  int64_t lags;
  linregc_keys cluster, absorb;
  linregc_indices base_columns;
  const int64_t *time, *panel;
} linregc_glm_options;
LINREGC_C_API void linregc_glm_init(linregc_glm_options* options, size_t size);

LINREGC_C_API linregc_status linregc_glm(linregc_matrix X, linregc_matrix y,
                                         const linregc_glm_options* options, linregc_fit* fit,
                                         linregc_message* message);

/* Writes each row's mean. `details` are those that linregc_glm gave, without absorbed effects. The
 * offset and the exposure must be given just if they were to the fit. */
LINREGC_C_API linregc_status linregc_glm_means(const linregc_details* details, linregc_matrix X,
                                               linregc_matrix offset, linregc_matrix exposure,
                                               const linregc_run_options* options, double* out,
                                               linregc_message* message);

/* These two take a column of linear predictors: linregc_scores, plus any absorbed effects. They
 * write a number for each. The options give the family, the link, the power and the fit's theta,
 * and these rows' trials, offset, exposure and weights. */
LINREGC_C_API linregc_status linregc_means_of_predictors(linregc_matrix predictors,
                                                         const linregc_glm_options* options,
                                                         double* out, linregc_message* message);
LINREGC_C_API linregc_status linregc_glm_residuals(linregc_matrix predictors, linregc_matrix y,
                                                   int kind, const linregc_glm_options* options,
                                                   double* out, linregc_message* message);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
