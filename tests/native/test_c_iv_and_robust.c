/* Instrumental variables, quantile regression and Huber's through the C API, against answers that
 * were worked out by hand. */
#include <linregc/linregc.h>
#include <math.h>
#include <string.h>

#include "check.h"

#define OK(call) CHECK((call) == LINREGC_OK)

static const double side[] = {0, 0, 0, 1, 1, 1};
/* response = 1 + 2 dose + (-1, 0, 1, -1, 0, 1). That error goes with dose, and not with side. */
static const double dose[] = {0, 1, 2, 10, 11, 12};
static const double response[] = {0, 3, 6, 20, 23, 26};
/* The sides' medians are 1 and 3. The second side has an outlier in each direction. */
static const double spoilt[] = {0, 1, 2, -47, 3, 93};
static const linregc_matrix none = {0};

static double coef;
static double intercept;
static double error;
static linregc_fit fit;
static const linregc_details* details;

static int is_near(double found, double expected) {
  return fabs(found - expected) <= 1e-9 * (1 + fabs(expected));
}
static linregc_matrix column(const double* values) { return linregc_doubles(values, 6, 1); }

/* The fit, for a call that is to replace its details. */
static linregc_fit* next_fit(void) {
  linregc_details_free(details);
  details = NULL;
  return &fit;
}

/* Between the sides, the mean response rises by 20 and the mean dose by 10. The squares of dose add
 * up to 150 between the sides. Within them, its variance is 1, and so is the error's. */
static void a_binary_instrument_gives_walds_estimator(void) {
  OK(linregc_iv(none, column(response), column(dose), column(side), NULL, next_fit(), NULL));
  CHECK(is_near(coef, 2) && is_near(intercept, 1) && is_near(error * error, 1.0 / 150));
  CHECK(details->instruments == 1 && isnan(details->overidentification));
  CHECK(details->first_stage_f.count == 1 && is_near(details->first_stage_f.data[0], 150));
}

/* At the coefficient 2 + b, the test's t is sqrt(150) b / (1 - b), with 4 degrees of freedom. */
static void anderson_and_rubins_set_ends_where_their_test_rejects(void) {
  const double ratio = 2.7764451051977987 / 12.24744871391589; /* t at 0.975, over sqrt(150) */
  double ends[2] = {0};
  int64_t count = 0;
  OK(linregc_iv(none, column(response), column(dose), column(side), NULL, next_fit(), NULL));
  CHECK(linregc_anderson_rubin(details, 0.95, ends, 0, &count, NULL) == LINREGC_INVALID_INPUT);
  OK(linregc_anderson_rubin(details, 0.95, ends, 1, &count, NULL));
  CHECK(count == 1 && is_near(ends[0], 2 - (ratio / (1 - ratio))));
  CHECK(is_near(ends[1], 2 + (ratio / (1 + ratio))));
}

static void quantile_regression_joins_the_sides_quantiles(void) {
  linregc_quantile_options options;
  linregc_quantile_init(&options, sizeof options);
  OK(linregc_quantile(column(side), column(spoilt), &options, next_fit(), NULL));
  CHECK(fit.converged && is_near(intercept, 1) && is_near(coef, 2));
  CHECK(is_near(fit.in_sample_error, (1 + 1 + 50 + 90) / 12.0));
  options.q = 0.9;
  OK(linregc_quantile(column(side), column(spoilt), &options, next_fit(), NULL));
  CHECK(is_near(intercept, 2) && is_near(coef, 91));
}

/* The two outliers pull equally hard, and cancel. The scale s has 2 / s^2 + 2 epsilon^2 = 6. */
static void hubers_regression_caps_the_pull_of_outliers(void) {
  linregc_huber_options options;
  linregc_huber_init(&options, sizeof options);
  options.epsilon = 1.5;
  OK(linregc_huber(column(side), column(spoilt), &options, next_fit(), NULL));
  CHECK(fit.converged && is_near(intercept, 1) && is_near(coef, 2));
  CHECK(is_near(details->scale * details->scale, 4.0 / 3));
}

static void refusals_name_their_cause(void) {
  linregc_message message;
  double ends[4];
  int64_t count = 0;
  OK(linregc_huber(column(side), column(spoilt), NULL, next_fit(), NULL));
  CHECK(linregc_anderson_rubin(details, 0.95, ends, 2, &count, &message) == LINREGC_INVALID_INPUT);
  CHECK(strstr(message.text, "linregc_iv") != NULL);
  CHECK(linregc_iv(column(side), column(response), column(dose), column(side), NULL, next_fit(),
                   &message) == LINREGC_INVALID_INPUT);
  CHECK(strstr(message.text, "instrument") != NULL && details == NULL);
}

int main(void) {
  linregc_fit_init(&fit, sizeof fit);
  fit.coef = &coef;
  fit.intercept = &intercept;
  fit.coef_stderr = &error;
  fit.details = &details;
  a_binary_instrument_gives_walds_estimator();
  anderson_and_rubins_set_ends_where_their_test_rejects();
  quantile_regression_joins_the_sides_quantiles();
  hubers_regression_caps_the_pull_of_outliers();
  refusals_name_their_cause();
  linregc_details_free(details);
  return report_checks();
}
