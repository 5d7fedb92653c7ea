/* Fits all four algorithms to eight made-up flats, and predicts for a ninth. */
#include <linregc/linregc.h>
#include <stdio.h>

enum { ROWS = 8, COLS = 2 };

/* Floor area in square metres, and the year it was built. */
static const double flats[ROWS * COLS] = {45, 1962, 62, 1975, 58,  2004, 81, 1988,
                                          95, 2015, 39, 1999, 120, 1931, 74, 2020};
static const double price[ROWS] = {151, 204, 229, 271, 352, 168, 330, 297};
static const double has_lift[ROWS] = {0, 0, 1, 0, 1, 1, 0, 1};
static const double new_flat[COLS] = {70, 2010};

/* Prints the fit and its prediction, or the reason for a failure. Returns 1 on a failure. */
static int report(const char* name, linregc_status status, const linregc_fit* fit,
                  const double* classes, linregc_message* message) {
  double prediction = 0;
  if (status == LINREGC_OK) {
    status =
        linregc_predict(linregc_doubles(new_flat, 1, COLS), linregc_doubles(fit->coef, 1, COLS),
                        fit->intercept, classes, 0, &prediction, message);
  }
  if (status != LINREGC_OK) {
    printf("%s failed: %s\n", name, message->text);
    return 1;
  }
  printf("%s: coef %.17g %.17g intercept %.17g E_in %.17g prediction %.17g\n", name, fit->coef[0],
         fit->coef[1], fit->intercept[0], fit->in_sample_error, prediction);
  return 0;
}

int main(void) {
  const linregc_matrix X = linregc_doubles(flats, ROWS, COLS);
  const linregc_matrix y = linregc_doubles(price, ROWS, 1);
  const linregc_matrix labels = linregc_doubles(has_lift, ROWS, 1);
  double coef[COLS];
  double intercept = 0;
  linregc_message message;
  linregc_fit fit;
  linregc_fit_init(&fit, sizeof fit);
  fit.coef = coef;
  fit.intercept = &intercept;

  int failures = 0;
  linregc_status status = linregc_least_squares(X, y, NULL, &fit, &message);
  failures += report("least_squares", status, &fit, NULL, &message);

  status = linregc_gradient_descent(X, y, NULL, &fit, &message);
  failures += report("gradient_descent", status, &fit, NULL, &message);

  status = linregc_perceptron(X, labels, NULL, &fit, &message);
  failures += report("perceptron", status, &fit, fit.classes, &message);

  linregc_classifier_options options;
  linregc_pocket_init(&options, sizeof options);
  options.start = LINREGC_FROM_ZEROS;
  options.seed = 7;
  status = linregc_pocket(X, labels, &options, &fit, &message);
  failures += report("pocket", status, &fit, fit.classes, &message);
  return failures;
}
