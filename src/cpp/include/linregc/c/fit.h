/* What a fit gives. X has d columns, and the model k targets. */
#pragma once

#include "linregc/c/common.h"

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
LINREGC_BEGIN_C

/* What intervals and tests are made from: a fit's details have it, and so has a saved model. */
typedef struct {
  size_t size;
  linregc_numbers centre, root, scale, sigma, constraints, resolution;
  int shared_root; /* there is one root for all targets, as by default, and not one for each */
  int64_t negative_rows;
  linregc_numbers own; /* empty unless a large factor was eliminated */
  int lacks_own_pairs;
} linregc_uncertainty;
LINREGC_C_API void linregc_uncertainty_init(linregc_uncertainty* uncertainty, size_t size);

/* An absorbed factor's levels, in the order of their keys. */
typedef struct {
  linregc_indices rows;   /* a row of X that has each */
  linregc_numbers values; /* k x levels */
} linregc_effects;

enum {
  LINREGC_RANK_WARNING,
  LINREGC_ACCURACY_WARNING,
  LINREGC_CONVERGENCE_WARNING,
  LINREGC_SEPARATION_WARNING,
  LINREGC_WEAK_INSTRUMENTS_WARNING
};

/* The rest of a fit, in the library's memory. What does not apply is empty, null or 0. */
typedef struct {
  linregc_model model;
  linregc_numbers in_sample_error; /* for each target of least squares or the lasso */

  /* Least squares and logistic regression */
  const linregc_uncertainty* uncertainty;
  linregc_numbers log_likelihood; /* one for each column of y */
  linregc_indices dependent_columns, clusters;
  int64_t lags;

  /* Least squares */
  linregc_numbers sigma, f_statistic, r2_within; /* k each */
  linregc_numbers vif;                           /* d */
  linregc_numbers state;                         /* with keep_state */
  const linregc_effects* effects;                /* one for each absorbed factor */
  int64_t degrees_of_freedom;                    /* of the residuals; for logistic regression too */
  int has_constant;

  /* Logistic regression */
  int separated;
  linregc_indices separating_columns;
  double null_log_likelihood, weight;
  int64_t parameters; /* for least squares too */

  /* Paths and cross-validation */
  linregc_numbers alphas, cv_error, cv_stderr;
  linregc_numbers fold_errors;     /* for each alpha and fold */
  int64_t best, within_one_stderr; /* places among the alphas; cv_stderr is the lasso's alone */

  /* With `history`: the start, and each epoch or update after it */
  linregc_model steps; /* k targets for each */
  linregc_numbers step_error;
  linregc_indices step_in_pocket;

  linregc_indices base_columns; /* of least squares: those that were fixed at 0 */

  /* Least squares and logistic regression */
  linregc_numbers aic, bic;       /* one for each column of y */
  double test_degrees_of_freedom; /* for linregc_t_quantile; infinite where tests are normal */

  /* Every model: the kind of each warning in the call's message, ascending */
  linregc_indices warning_kinds;

  /* Least squares and logistic regression */
  int covariance;                         /* as it was chosen, so never LINREGC_AUTO */
  int64_t times, units;                   /* how many the options' `time` and `panel` have */
  linregc_indices single_cluster_columns; /* that rest on one cluster, and have no standard error */

  /* Absorbed factors: rows with a number for every level of one factor after another. A prediction
   * joins separate parts of the data, and means nothing, unless its levels' sum rounds to 0 in
   * each. */
  linregc_numbers separate_parts;
  int64_t uninformative_rows; /* that a likelihood's effects fit for certain; not in n_samples */
  /* Empty, or a number for each of those levels. Of a row's infinite effects, the one with the
   * largest number prevails. */
  linregc_numbers precedence;

  /* Firth's: for the intercept and each coefficient, the signed root of the likelihood ratio at 0
   */
  linregc_numbers profile_statistics;

  /* Generalised linear models. They also have what logistic regression has, but for
   * null_log_likelihood and weight. Both have effects and base_columns. */
  int link; /* as it was chosen, so never LINREGC_DEFAULT_LINK */
  double deviance, null_deviance, dispersion, theta;

  /* The lasso and ridge with a family or an offset. They also have link and null_deviance. */
  linregc_numbers deviances; /* for each alpha that was fitted to all the rows */

  /* Instrumental variables. They also have what least squares has, with a likelihood of NaN. */
  linregc_numbers first_stage_f, conditional_f; /* for each endogenous feature */
  double overidentification;
  int64_t instruments; /* that are independent of each other */

  /* Huber's regression, and quantile regression. Both have an uncertainty and its counts. */
  double scale, bandwidth;

  /* Logistic regression with `history`: the mean log loss at each of `steps` */
  linregc_numbers step_log_loss;
} linregc_details;
LINREGC_C_API void linregc_details_free(const linregc_details* details);

/* Point the arrays at your own memory; those left null are skipped. The first two hold k x d
 * numbers and the next three k. A failed call writes nothing. */
typedef struct {
  size_t size;
  double *coef, *coef_stderr, *intercept, *intercept_stderr, *r2; /* those that the model has */
  double in_sample_error;                                         /* the mean over the targets */
  int64_t n_samples;
  int64_t rank; /* these two for least squares */
  double condition;
  int64_t n_steps; /* epochs, updates or iterations */
  int converged;
  int stop_reason; /* these two for gradient descent */
  double learning_rate;
  double classes[2]; /* for the classifiers: classes[1] is predicted where the score is above 0 */
  int64_t best_update;
  const linregc_details** details; /* gets new ones from each call, for you to free */
} linregc_fit;
LINREGC_C_API void linregc_fit_init(linregc_fit* fit, size_t size);

LINREGC_END_C
/* NOLINTEND(modernize-*, performance-enum-size) */
