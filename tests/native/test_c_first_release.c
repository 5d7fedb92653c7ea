/* Every call of 0.1.0, through that release's own header, which must never be edited. */
#include <linregc/linregc.h>
#include <math.h>
#include <string.h>

#include "check.h"

#ifdef LINREGC_C_API
#error "this must be built against include_0_1_0"
#endif

/* A struct, and after it bytes that the library must neither use nor change. */
enum { FENCE = 256, FILLING = 0xA5 };
#define FENCED(Struct)          \
  struct {                      \
    Struct it;                  \
    unsigned char fence[FENCE]; \
  }
#define START(fenced, init) \
  (memset(&(fenced), FILLING, sizeof(fenced)), init(&(fenced).it, sizeof(fenced).it))

static int is_intact(const unsigned char* fence) {
  return fence[0] == FILLING && memcmp(fence, fence + 1, FENCE - 1) == 0;
}

/* y = 1 + 2 x, with residuals whose squares add up to 12. */
static const double x[] = {-1, 0, 1, -1, 0, 1};
static const double y[] = {0, -1, 4, -2, 3, 2};
static double coef[6];
static double intercept;
static double error;
static FENCED(linregc_fit) fit;
static FENCED(linregc_least_squares_options) squares;

static int is_near(double found, double expected) { return fabs(found - expected) < 1e-8; }
static linregc_matrix column(const double* values) { return linregc_doubles(values, 6, 1); }

static void regressions_keep_their_options_and_results(void) {
  FENCED(linregc_gradient_descent_options) descent;
  START(descent, linregc_gradient_descent_init);
  squares.it.covariance = LINREGC_HC0;
  CHECK(linregc_least_squares(column(x), column(y), &squares.it, &fit.it, NULL) == LINREGC_OK);
  CHECK(is_near(coef[0], 2) && is_near(intercept, 1) && is_near(error, 0.5));
  CHECK(is_near(fit.it.in_sample_error, 2) && fit.it.n_samples == 6 && fit.it.rank == 1);
  squares.it.covariance = LINREGC_CLASSICAL;
  descent.it.alpha = 4;
  CHECK(linregc_gradient_descent(column(x), column(y), &descent.it, &fit.it, NULL) == LINREGC_OK);
  CHECK(is_near(coef[0], 1) && fit.it.converged && fit.it.stop_reason == LINREGC_CONVERGED);
  CHECK(is_intact(descent.fence));
}

static void classifiers_keep_their_options_and_results(void) {
  const float labels[] = {3, 3, 8, 3, 3, 8};
  double out[6] = {0};
  FENCED(linregc_classifier_options) options;
  START(options, linregc_perceptron_init);
  CHECK(linregc_perceptron(column(x), linregc_floats(labels, 6, 1), &options.it, &fit.it, NULL) ==
        LINREGC_OK);
  CHECK(fit.it.converged && fit.it.best_update == fit.it.n_steps && is_intact(options.fence));
  START(options, linregc_pocket_init);
  CHECK(linregc_pocket(column(x), linregc_floats(labels, 6, 1), &options.it, &fit.it, NULL) ==
        LINREGC_OK);
  CHECK(linregc_predict(column(x), linregc_doubles(coef, 1, 1), &intercept, fit.it.classes, 1, out,
                        NULL) == LINREGC_OK);
  CHECK(out[1] == 3 && out[2] == 8 && is_intact(options.fence));
}

static void groups_and_windows_fill_the_same_arrays(void) {
  const int64_t keys[] = {7, 7, 7, 2, 2, 2};
  int64_t count = 0;
  int64_t ranks[6] = {0};
  FENCED(linregc_fits) fits;
  START(fits, linregc_fits_init);
  fits.it.coef = coef;
  fits.it.rank = ranks;
  CHECK(linregc_group_keys(keys, 6, &count, NULL, NULL) == LINREGC_OK && count == 2);
  CHECK(linregc_grouped_least_squares(column(x), column(y), keys, &squares.it, &fits.it, NULL) ==
        LINREGC_OK);
  CHECK(is_near(coef[0], 2) && is_near(coef[1], 2) && ranks[1] == 1);
  CHECK(linregc_rolling_least_squares(column(x), column(y), 2, &squares.it, &fits.it, NULL) ==
        LINREGC_OK);
  CHECK(is_near(coef[1], -1) && is_near(coef[2], 5) && is_intact(fits.fence));
}

static void accumulators_are_exported_and_merged(void) {
  linregc_accumulator* first = NULL;
  linregc_accumulator* second = NULL;
  double state[64];
  int64_t size = 64;
  CHECK(linregc_accumulator_create(NULL, 0, &first, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_update(first, column(x), column(y), &squares.it, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_export(first, state, &size, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_create(state, size, &second, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_merge(first, second, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_solve(first, &squares.it, &fit.it, NULL) == LINREGC_OK);
  CHECK(is_near(coef[0], 2) && fit.it.n_samples == 12);
  linregc_accumulator_free(first);
  linregc_accumulator_free(second);
}

int main(void) {
  START(squares, linregc_least_squares_init);
  START(fit, linregc_fit_init);
  fit.it.coef = coef;
  fit.it.intercept = &intercept;
  fit.it.coef_stderr = &error;
  regressions_keep_their_options_and_results();
  classifiers_keep_their_options_and_results();
  groups_and_windows_fill_the_same_arrays();
  accumulators_are_exported_and_merged();
  CHECK(is_intact(fit.fence) && is_intact(squares.fence));
  return report_checks();
}
