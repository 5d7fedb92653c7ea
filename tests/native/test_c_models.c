/* Each model through the C API, against answers that were worked out by hand. */
#include <linregc/linregc.h>
#include <math.h>
#include <string.h>

#include "check.h"

#define OK(call) CHECK((call) == LINREGC_OK)

/* y = 1 + 2 x + (1, -2, 1, -1, 2, -1). The squares of x add up to 4, and sigma^2 is 12 / 4. */
static const double x[] = {-1, 0, 1, -1, 0, 1};
static const double y[] = {0, -1, 4, -2, 3, 2};
/* step = 5 + 3 sign, and sign has a deviation of 1 in each of three folds. */
static const double sign[] = {-1, 1, -1, 1, -1, 1};
static const double step[] = {2, 8, 2, 8, 2, 8};
/* The odds are 1 to 2 on one side, and 2 to 1 on the other. */
static const double side[] = {0, 0, 0, 1, 1, 1};
static const double classes[] = {0, 0, 1, 0, 1, 1};
static const int64_t halves[] = {0, 0, 0, 1, 1, 1};
static const double log_2 = 0.6931471805599453;
static const double log_3 = 1.0986122886681098;
static const linregc_matrix none = {0};

static double coef[6];
static double intercept[6];
static double error;
static linregc_fit fit;
static const linregc_details* details;

static int is_near(double found, double expected) {
  return fabs(found - expected) <= 1e-10 * (1 + fabs(expected));
}
static linregc_matrix column(const double* values) { return linregc_doubles(values, 6, 1); }

/* The fit, for a call that is to replace its details. */
static linregc_fit* next_fit(void) {
  linregc_details_free(details);
  details = NULL;
  return &fit;
}

static void least_squares_has_its_statistics_and_intervals(void) {
  const double one = 1;
  const double two = 2;
  const double slope_alone[] = {0, 1};
  double out[4] = {0};
  OK(linregc_least_squares(column(x), column(y), NULL, next_fit(), NULL));
  CHECK(details->degrees_of_freedom == 4 && details->has_constant && details->alphas.count == 0);
  CHECK(is_near(details->sigma.data[0], 1.7320508075688772) && is_near(details->vif.data[0], 1));
  CHECK(is_near(details->f_statistic.data[0], 16.0 / 3));
  CHECK(is_near(details->log_likelihood.data[0], -3 * (2.5310242469692907 + 1))); /* log 4 pi */

  const linregc_uncertainty* uncertainty = details->uncertainty;
  const linregc_matrix at = linregc_doubles(&two, 1, 1);
  OK(linregc_prediction_stderr(uncertainty, at, none, NULL, out, NULL));
  OK(linregc_prediction_stderr(uncertainty, at, linregc_doubles(&one, 1, 1), NULL, out + 1, NULL));
  CHECK(is_near(out[0] * out[0], 3.5) && is_near(out[1] * out[1], 6.5));
  OK(linregc_parameter_covariance(uncertainty, 0, NULL, out, NULL));
  CHECK(is_near(out[0], 0.5) && is_near(out[1], 0) && is_near(out[3], 0.75));
  OK(linregc_wald_statistic(uncertainty, 0, linregc_doubles(slope_alone, 1, 2), &one, NULL, out,
                            NULL));
  CHECK(is_near(out[0], 4.0 / 3));
  OK(linregc_evaluate(details->model, column(x), column(y), NULL, out, out + 1, NULL));
  CHECK(is_near(out[0], 2) && is_near(out[1], 16.0 / 28));
}

/* y has the mean 1, and the squares about it add up to 28. */
static void least_squares_has_its_criteria_and_degrees_of_freedom(void) {
  const double deviance = 6 * (2.5310242469692907 + 1); /* log 4 pi */
  OK(linregc_least_squares(column(x), column(y), NULL, next_fit(), NULL));
  CHECK(details->parameters == 2 && details->test_degrees_of_freedom == 4);
  CHECK(details->aic.count == 1 && is_near(details->aic.data[0], deviance + 4));
  CHECK(details->bic.count == 1 && is_near(details->bic.data[0], deviance + (2 * (log_2 + log_3))));

  const int64_t* const keys[] = {halves};
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.cluster = (linregc_keys){keys, 1};
  OK(linregc_least_squares(column(x), column(y), &options, next_fit(), NULL));
  CHECK(details->degrees_of_freedom == 4 && details->test_degrees_of_freedom == 1);

  OK(linregc_least_squares(linregc_doubles(x, 2, 1), linregc_doubles(y, 2, 1), NULL, next_fit(),
                           NULL));
  CHECK(details->degrees_of_freedom == 0 && isnan(details->test_degrees_of_freedom));
}

static void logistic_regression_has_its_criteria_and_normal_tests(void) {
  const double deviance = (12 * log_3) - (8 * log_2); /* four rows at 2 / 3, and two at 1 / 3 */
  OK(linregc_logistic(column(side), column(classes), NULL, next_fit(), NULL));
  CHECK(details->degrees_of_freedom == 4 && isinf(details->test_degrees_of_freedom));
  CHECK(is_near(details->aic.data[0], deviance + 4));
  CHECK(is_near(details->bic.data[0], deviance + (2 * (log_2 + log_3))));

  const double twice[] = {2, 2, 2, 2, 2, 2};
  linregc_logistic_options options;
  linregc_logistic_init(&options, sizeof options);
  options.sample_weight = column(twice);
  OK(linregc_logistic(column(side), column(classes), &options, next_fit(), NULL));
  CHECK(isnan(details->aic.data[0]) && isnan(details->bic.data[0])); /* of an unknown scale */
  options.covariance = LINREGC_CLASSICAL;
  OK(linregc_logistic(column(side), column(classes), &options, next_fit(), NULL));
  CHECK(is_near(details->bic.data[0], 2 * (deviance + log_2 + log_2 + log_3))); /* 12 rows */
}

static void warnings_have_their_kinds(void) {
  const double side_twice[] = {0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1};
  const linregc_matrix tied = linregc_doubles(side_twice, 6, 2);
  linregc_message message;
  fit.coef_stderr = NULL; /* it has room for one feature */
  OK(linregc_least_squares(column(x), column(y), NULL, next_fit(), NULL));
  CHECK(details->warning_kinds.count == 0);
  OK(linregc_least_squares(tied, column(y), NULL, next_fit(), NULL));
  CHECK(details->warning_kinds.count == 1 &&
        details->warning_kinds.data[0] == LINREGC_RANK_WARNING);
  OK(linregc_logistic(tied, column(side), NULL, next_fit(), &message));
  CHECK(details->warning_kinds.count == 2 &&
        details->warning_kinds.data[0] == LINREGC_RANK_WARNING &&
        details->warning_kinds.data[1] == LINREGC_SEPARATION_WARNING);
  CHECK(strstr(message.text, "linearly dependent") && strstr(message.text, "for certain"));
  fit.coef_stderr = &error;
}

static void no_features_leave_the_mean(void) {
  const linregc_matrix empty = linregc_doubles(NULL, 6, 0);
  linregc_least_squares_options options;
  linregc_message message;
  double out[6] = {0};
  OK(linregc_least_squares(empty, column(y), NULL, next_fit(), NULL));
  CHECK(is_near(intercept[0], 1) && details->degrees_of_freedom == 5);
  CHECK(isnan(details->f_statistic.data[0]));
  OK(linregc_scores(details->model, empty, NULL, out, NULL));
  CHECK(is_near(out[5], 1));
  OK(linregc_prediction_stderr(details->uncertainty, empty, none, NULL, out, NULL));
  CHECK(is_near(out[5] * out[5], 28.0 / 5 / 6));
  OK(linregc_logistic(empty, column(classes), NULL, next_fit(), NULL));
  CHECK(is_near(intercept[0], 0));

  linregc_least_squares_init(&options, sizeof options);
  options.fit_intercept = 0;
  CHECK(linregc_least_squares(empty, column(y), &options, next_fit(), &message) ==
        LINREGC_INVALID_INPUT);
  CHECK(strstr(message.text, "at least one feature") != NULL);
}

/* The dummies of sign add up to 1, which the halves explain. */
static void a_base_column_is_fixed_at_zero(void) {
  const double dummies[] = {1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1};
  const int64_t* const factors[] = {halves};
  const int64_t base = 1;
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.absorb = (linregc_keys){factors, 1};
  options.base_columns = (linregc_indices){&base, 1};
  fit.coef_stderr = NULL;
  OK(linregc_least_squares(linregc_doubles(dummies, 6, 2), column(step), &options, next_fit(),
                           NULL));
  fit.coef_stderr = &error;
  CHECK(is_near(coef[0], -6) && coef[1] == 0 && details->dependent_columns.count == 0);
  CHECK(details->base_columns.count == 1 && details->base_columns.data[0] == 1);
}

static void t_quantiles_equal_the_closed_forms(void) {
  CHECK(is_near(linregc_t_quantile(0.75, 1), 1)); /* tan(pi (p - 1/2)) */
  CHECK(is_near(linregc_t_quantile(1e-200, 1), -1e200 / 3.141592653589793));
  for (int percent = 1; percent < 100; ++percent) {
    const double p = percent / 100.0;
    const double t = linregc_t_quantile(p, 2);
    CHECK(is_near(t * t, ((2 * p) - 1) * ((2 * p) - 1) / (2 * p * (1 - p))) &&
          (t < 0) == (p < 0.5));
  }
  /* These two are SciPy's. */
  CHECK(is_near(linregc_t_quantile(0.975, 1000), 1.9623390808264083));
  CHECK(is_near(linregc_t_quantile(0.975, INFINITY), 1.959963984540054));
  CHECK(isnan(linregc_t_quantile(1, 5)) && isnan(linregc_t_quantile(0.9, 0)));
}

static void related_rows_change_the_errors(void) {
  /* x times the residual is (-1, 0, 1, 1, 0, -1). */
  const int64_t pairs[] = {0, 1, 2, 2, 1, 0};
  const int64_t* const columns[] = {pairs, halves};
  const double shifted[] = {0, -1, 4, 8, 13, 12};
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.cluster = (linregc_keys){columns, 1};
  OK(linregc_least_squares(column(x), column(y), &options, next_fit(), NULL));
  CHECK(is_near(error * error, 8.0 / 16 * 3 / 2 * 5 / 4) && details->clusters.data[0] == 3);

  linregc_least_squares_init(&options, sizeof options);
  options.covariance = LINREGC_HAC;
  options.lags = 1;
  OK(linregc_least_squares(column(x), column(y), &options, next_fit(), NULL));
  CHECK(is_near(error * error, 5.0 / 16 * 6 / 4) && details->lags == 1);

  linregc_least_squares_init(&options, sizeof options);
  options.absorb = (linregc_keys){columns + 1, 1};
  OK(linregc_least_squares(column(x), column(shifted), &options, next_fit(), NULL));
  const linregc_effects effects = details->effects[0];
  CHECK(is_near(effects.values.data[1] - effects.values.data[0], 10) && effects.rows.data[1] >= 3);
  CHECK(details->degrees_of_freedom == 3 && is_near(details->r2_within.data[0], 16.0 / 28));
}

static void each_row_has_its_influence(void) {
  double found[4][6] = {{0}};
  linregc_diagnostics out;
  linregc_diagnostics_init(&out, sizeof out);
  out.residual = found[0];
  out.leverage = found[1];
  out.studentized = found[2];
  out.cooks_distance = found[3];
  OK(linregc_influence(column(x), column(y), NULL, &out, NULL));
  CHECK(is_near(found[0][1], -2) && is_near(found[1][1], 1.0 / 6));
  CHECK(is_near(found[2][1], -1.4142135623730951) && is_near(found[3][1], 0.16));
}

static void ridge_takes_every_kind_of_fold(void) {
  /* Four rows give the slope 12 / (4 + alpha). */
  const double alphas[] = {4, 2};
  const int64_t rows[] = {0, 1, 2, 3, 4, 5};
  const int64_t labels[] = {7, 8, 9, 7, 8, 9};
  const linregc_split split = {{rows, 4}, {rows + 4, 2}};
  const linregc_folds kinds[] = {{3, NULL, NULL}, {0, labels, NULL}, {1, NULL, &split}};
  linregc_ridge_cv_options options;
  linregc_ridge_cv_init(&options, sizeof options);
  OK(linregc_ridge_cv(column(x), column(y), &options, next_fit(), NULL));
  CHECK(details->alphas.count > 5 && details->cv_error.count == details->alphas.count);
  options.alphas = alphas;
  options.n_alphas = 2;
  options.shuffle = 0;
  for (int kind = 0; kind < 3; ++kind) {
    options.folds = kinds[kind];
    OK(linregc_ridge_cv(column(sign), column(step), &options, next_fit(), NULL));
    CHECK(is_near(details->cv_error.data[0], 2.25) && is_near(details->cv_error.data[1], 1));
    CHECK(details->best == 1 && is_near(coef[0], 18.0 / 8));
  }
}

static void the_lasso_shrinks_by_alpha(void) {
  const double alphas[] = {1, 4};
  linregc_lasso_options options;
  linregc_lasso_init(&options, sizeof options);
  options.alpha = 1;
  OK(linregc_lasso(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(is_near(coef[0], 2) && is_near(intercept[0], 5));
  options.alphas = alphas;
  options.n_alphas = 2;
  OK(linregc_lasso_path(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(coef[0] == 0 && is_near(coef[1], 2) && details->alphas.data[0] == 4);
  CHECK(is_near(details->in_sample_error.data[0], 9));
  options.folds.count = 3;
  options.shuffle = 0;
  OK(linregc_lasso_cv(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(is_near(details->cv_error.data[0], 9) && is_near(details->cv_error.data[1], 1));
  CHECK(details->best == 1 && details->within_one_stderr == 1 && details->cv_stderr.count == 2);

  /* The fit is exact, so the grid goes on to its end, but writes only the models that have room. */
  options.alphas = NULL;
  coef[2] = -1;
  OK(linregc_lasso_cv(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(details->alphas.count == 2 && details->best == 1 && is_near(coef[1], 3) && coef[2] == -1);
  options.max_alphas = 6;
  OK(linregc_lasso_cv(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(details->alphas.count == 5 && details->best == 4 && coef[0] == 0 && is_near(coef[4], 3));
}

static void an_accumulator_goes_on_from_a_fit(void) {
  const int64_t columns[] = {-1, 0};
  linregc_accumulator* sums = NULL;
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.keep_state = 1;
  OK(linregc_least_squares(column(sign), column(step), &options, next_fit(), NULL));
  OK(linregc_accumulator_create(details->state.data, details->state.count, &sums, NULL));
  OK(linregc_accumulator_rearrange(sums, (linregc_indices){columns, 2},
                                   (linregc_indices){columns + 1, 1}, NULL));
  CHECK(linregc_accumulator_features(sums) == 2 && linregc_accumulator_targets(sums) == 1 &&
        linregc_accumulator_n_samples(sums) == 6);
  linregc_lasso_options lasso;
  linregc_lasso_init(&lasso, sizeof lasso);
  lasso.alpha = 1;
  OK(linregc_accumulator_lasso(sums, &lasso, next_fit(), NULL));
  CHECK(coef[0] == 0 && is_near(coef[1], 2));
  linregc_accumulator_free(sums);
}

static void firth_adds_a_half_to_each_cell(void) {
  const double log_7 = 1.9459101490553132;
  double limits[4] = {0};
  linregc_logistic_options options;
  linregc_logistic_init(&options, sizeof options);
  options.firth = 1;
  OK(linregc_logistic(column(side), column(side), &options, next_fit(), NULL));
  CHECK(is_near(coef[0], 2 * log_7) && is_near(intercept[0], -log_7) && fit.converged);
  /* Up to a constant, the penalised likelihood is that of the cells 3.5, 0.5, 0.5 and 3.5. */
  const double ratio = 2 * ((7 * log_7) - (16 * log_2));
  const double root = details->profile_statistics.data[1];
  CHECK(root > 0 && is_near(root * root, ratio));
  OK(linregc_profile_intervals(details, 0.95, limits, NULL));
  CHECK(limits[0] < intercept[0] && limits[2] > 0 && limits[3] - coef[0] > coef[0] - limits[2]);
  CHECK(linregc_profile_intervals(details, 1, limits, NULL) == LINREGC_INVALID_INPUT);
  OK(linregc_logistic(column(side), column(classes), NULL, next_fit(), NULL));
  CHECK(linregc_profile_intervals(details, 0.95, limits, NULL) == LINREGC_INVALID_INPUT);
}

static void logistic_regression_absorbs_a_level_of_one_class(void) {
  const double sides[] = {0, 0, 0, 1, 1, 1, 0, 1};
  const double labels[] = {0, 0, 1, 0, 1, 1, 1, 1};
  const int64_t shop[] = {0, 0, 0, 0, 0, 0, 1, 1};
  const int64_t* const keys[] = {shop};
  linregc_logistic_options options;
  linregc_logistic_init(&options, sizeof options);
  options.absorb = (linregc_keys){keys, 1};
  OK(linregc_logistic(linregc_doubles(sides, 8, 1), linregc_doubles(labels, 8, 1), &options,
                      next_fit(), NULL));
  const double* effects = details->effects[0].values.data;
  CHECK(is_near(coef[0], 2 * log_2) && is_near(intercept[0] + effects[0], -log_2));
  CHECK(isinf(effects[1]) && effects[1] > 0 && details->uninformative_rows == 2);
  CHECK(details->precedence.data[0] == 0 && details->precedence.data[1] > 0);
  CHECK(fit.n_samples == 6 && is_near(fit.in_sample_error, 0.25) && is_near(error * error, 3));
}

static void poisson_regression_gives_rates_means_and_residuals(void) {
  const double counts[] = {1, 2, 3, 8, 12, 16};
  const double years[] = {1, 1, 1, 2, 2, 2};
  double predictors[6] = {0};
  double out[6] = {0};
  linregc_message message;
  linregc_glm_options options;
  linregc_glm_init(&options, sizeof options);
  options.family = LINREGC_POISSON;
  options.exposure = column(years);
  OK(linregc_glm(column(side), column(counts), &options, next_fit(), NULL));
  CHECK(is_near(coef[0], log_3) && is_near(intercept[0], log_2) && fit.converged);
  CHECK(details->link == LINREGC_LOG_LINK && details->covariance == LINREGC_HC1);
  CHECK(is_near(details->dispersion, (1 + (32.0 / 12)) / 4));
  CHECK(is_near(details->deviance, 2 * ((36 * log_2) - (21 * log_3))));

  OK(linregc_glm_means(details, column(side), none, column(years), NULL, out, NULL));
  CHECK(is_near(out[0], 2) && is_near(out[5], 12));
  CHECK(linregc_glm_means(details, column(side), none, none, NULL, out, &message) ==
        LINREGC_INVALID_INPUT);
  CHECK(strstr(message.text, "exposure"));
  OK(linregc_scores(details->model, column(side), NULL, predictors, NULL));
  OK(linregc_means_of_predictors(column(predictors), &options, out, NULL));
  CHECK(is_near(out[0], 2) && is_near(out[5], 12));
  OK(linregc_glm_residuals(column(predictors), column(counts), LINREGC_PEARSON_RESIDUALS, &options,
                           out, NULL));
  CHECK(out[0] < 0 && is_near(out[0] * out[0], 0.5) && is_near(out[5] * out[5], 16.0 / 12));
  CHECK(linregc_glm_residuals(column(predictors), column(counts), 3, &options, out, NULL) ==
        LINREGC_INVALID_INPUT);

  options.family = LINREGC_TWEEDIE + 1;
  CHECK(linregc_glm(column(side), column(counts), &options, next_fit(), NULL) ==
        LINREGC_INVALID_INPUT);
  OK(linregc_least_squares(column(x), column(y), NULL, next_fit(), NULL));
  CHECK(linregc_glm_means(details, column(x), none, none, NULL, out, NULL) ==
        LINREGC_INVALID_INPUT);
}

static void logistic_regression_gives_odds_and_their_errors(void) {
  const double class_weight[] = {1, 2};
  const double log_loss = log_3 - (2 * log_2 / 3);
  double out[12] = {0};
  OK(linregc_logistic(column(side), column(classes), NULL, next_fit(), NULL));
  CHECK(is_near(coef[0], 2 * log_2) && is_near(intercept[0], -log_2) && !details->separated);
  CHECK(is_near(details->log_likelihood.data[0], -6 * log_loss) && details->parameters == 2);
  CHECK(is_near(details->null_log_likelihood, -6 * log_2) && details->weight == 6);
  OK(linregc_parameter_covariance(details->uncertainty, 0, NULL, out, NULL));
  CHECK(fabs(out[3] - 3) < 1e-6); /* the sum of the reciprocals of the four counts */
  OK(linregc_probabilities(details->model, column(side), NULL, out, NULL));
  CHECK(is_near(3 * out[0], 2) && is_near(3 * out[1], 1) && is_near(3 * out[11], 2));
  OK(linregc_evaluate_classes(details->model, column(side), column(classes), NULL, out, out + 1,
                              NULL));
  CHECK(is_near(out[0], log_loss) && is_near(3 * out[1], 1));

  linregc_logistic_options options;
  linregc_logistic_init(&options, sizeof options);
  options.class_weight = (linregc_numbers){class_weight, 2};
  OK(linregc_logistic(column(side), column(classes), &options, next_fit(), NULL));
  CHECK(is_near(coef[0], 2 * log_2) && is_near(intercept[0], 0));

  linregc_message message;
  OK(linregc_logistic(column(side), column(side), NULL, next_fit(), &message));
  CHECK(details->separated && details->separating_columns.count == 1);
  CHECK(strstr(message.text, "no maximum") != NULL);
}

static int ask_both_halves(linregc_numbers request, double* answers, int64_t length, void* user) {
  int failed = user != NULL;
  for (int64_t half = 0; half < 2; ++half) {
    failed |= linregc_logistic_pass(linregc_doubles(side + (3 * half), 3, 1),
                                    linregc_doubles(classes + (3 * half), 3, 1), none, request,
                                    NULL, answers + (half * length), length, NULL) != LINREGC_OK;
  }
  return failed;
}

static void logistic_regression_gathers_its_parts(void) {
  linregc_accumulator* sums = NULL;
  OK(linregc_accumulator_create(NULL, 0, &sums, NULL));
  OK(linregc_accumulator_update(sums, column(side), column(classes), NULL, NULL));
  OK(linregc_logistic_in_parts(sums, 2, 2, ask_both_halves, NULL, next_fit(), NULL));
  CHECK(is_near(coef[0], 2 * log_2) && is_near(intercept[0], -log_2));
  linregc_logistic_options options;
  linregc_logistic_init(&options, sizeof options);
  options.user = &options;
  CHECK(linregc_logistic_in_parts(sums, 2, 2, ask_both_halves, &options, next_fit(), NULL) ==
            LINREGC_CANCELLED &&
        details == NULL);
  linregc_accumulator_free(sums);
}

static void histories_have_every_step(void) {
  /* At this rate, each epoch halves the distance to the answer. */
  double out[6] = {0};
  linregc_gradient_descent_options descent;
  linregc_gradient_descent_init(&descent, sizeof descent);
  descent.learning_rate = 0.5;
  descent.max_epochs = 2;
  descent.history = 1;
  OK(linregc_gradient_descent(column(sign), column(step), &descent, next_fit(), NULL));
  CHECK(details->steps.targets == 3 && is_near(details->steps.coef[2], 2.25));
  OK(linregc_error_curve(details->steps, NULL, column(sign), column(step), NULL, out, NULL));
  CHECK(is_near(out[0], 34) && is_near(out[2], 34.0 / 16) &&
        is_near(details->step_error.data[1], 8.5));

  linregc_classifier_options options;
  linregc_pocket_init(&options, sizeof options);
  options.start = LINREGC_FROM_ZEROS;
  options.history = 1;
  OK(linregc_pocket(column(sign), column(step), &options, next_fit(), NULL));
  CHECK(details->steps.targets == fit.n_steps + 1);
  CHECK(details->step_in_pocket.data[fit.n_steps] == fit.best_update);
  OK(linregc_classify(details->model, fit.classes, column(sign), NULL, out, NULL));
  CHECK(out[0] == 2 && out[1] == 8);
  const double one_flipped[] = {8, 8, 2, 8, 2, 8};
  OK(linregc_error_curve(details->model, fit.classes, column(sign), column(one_flipped), NULL, out,
                         NULL));
  CHECK(is_near(6 * out[0], 1));
}

static void groups_and_durations_fit_and_predict(void) {
  const int64_t times[] = {10, 11, 12, 10, 11, 20};
  const linregc_windows windows = {halves, times, 0, 2};
  double sigma[6] = {0};
  double errors[6] = {0};
  double out[6] = {0};
  int64_t earlier[6] = {0};
  int64_t too_short = 0;
  linregc_fits fits;
  linregc_fits_init(&fits, sizeof fits);
  fits.coef = coef;
  fits.intercept = intercept;
  fits.coef_stderr = errors;
  fits.sigma = sigma;
  fits.too_short = &too_short;
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.covariance = LINREGC_HC0;
  OK(linregc_grouped_least_squares(column(x), column(y), halves, &options, &fits, NULL));
  CHECK(is_near(sigma[1] * sigma[1], 6) && is_near(errors[1] * errors[1], 0.5));

  OK(linregc_windowed_least_squares(column(x), column(y), windows, NULL, &fits, NULL));
  CHECK(is_near(coef[1], -1) && is_near(coef[2], 5) && isnan(coef[3]) && too_short == 3);
  OK(linregc_earlier_rows(windows, 6, 1, NULL, earlier, NULL));
  CHECK(earlier[2] == 1 && earlier[3] == -1 && earlier[5] == 4);
  OK(linregc_predict_each((linregc_model){coef, intercept, 1, 1}, 6, column(x), earlier, NULL, out,
                          NULL));
  CHECK(is_near(out[2], -2) && isnan(out[3]) && is_near(out[5], 8));
}

static void three_classes_are_each_fitted_against_the_rest(void) {
  /* One epoch on the corners of a triangle updates each class on every row. */
  const double corners[] = {1, 0, 0, 1, -1, -1};
  const double codes[] = {0, 1, 2};
  const linregc_matrix X = linregc_doubles(corners, 3, 2);
  const linregc_matrix labels = linregc_doubles(codes, 3, 1);
  double slopes[6] = {0};
  linregc_fit each;
  linregc_epoch_options options;
  linregc_fit_init(&each, sizeof each);
  each.coef = slopes;
  linregc_epoch_init(&options, sizeof options);
  options.standardize = options.shuffle = options.fit_intercept = 0;
  options.max_epochs = 1;
  CHECK(linregc_perceptron_by_epochs(X, labels, 3, &options, &each, NULL) == LINREGC_OK);
  CHECK(each.n_steps == 1 && slopes[0] == 2 && slopes[1] == 0 && slopes[3] == 2 && slopes[4] == -1);
  CHECK(linregc_pocket_one_vs_rest(X, labels, 3, NULL, &each, NULL) == LINREGC_OK &&
        each.converged);
  CHECK(linregc_pocket_one_vs_rest(X, labels, 2, NULL, &each, NULL) == LINREGC_INVALID_INPUT);
}

int main(void) {
  linregc_fit_init(&fit, sizeof fit);
  fit.coef = coef;
  fit.intercept = intercept;
  fit.coef_stderr = &error;
  fit.details = &details;
  least_squares_has_its_statistics_and_intervals();
  least_squares_has_its_criteria_and_degrees_of_freedom();
  logistic_regression_has_its_criteria_and_normal_tests();
  warnings_have_their_kinds();
  no_features_leave_the_mean();
  a_base_column_is_fixed_at_zero();
  t_quantiles_equal_the_closed_forms();
  related_rows_change_the_errors();
  each_row_has_its_influence();
  ridge_takes_every_kind_of_fold();
  the_lasso_shrinks_by_alpha();
  an_accumulator_goes_on_from_a_fit();
  logistic_regression_gives_odds_and_their_errors();
  logistic_regression_gathers_its_parts();
  firth_adds_a_half_to_each_cell();
  logistic_regression_absorbs_a_level_of_one_class();
  poisson_regression_gives_rates_means_and_residuals();
  histories_have_every_step();
  groups_and_durations_fit_and_predict();
  linregc_details_free(details);
  three_classes_are_each_fitted_against_the_rest();
  return report_checks();
}
