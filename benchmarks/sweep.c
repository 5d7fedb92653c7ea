/* The sweep's calls through the C API. X is column-major, and `out` has room for any result. */
#include <linregc/linregc.h>
#include <string.h>

static linregc_status fit(const char* name, linregc_matrix X, linregc_matrix y, const int64_t* keys,
                          double* out) {
  const double alphas[] = {0.1, 1, 10};
  linregc_fit one;
  linregc_fits many;
  linregc_least_squares_options squares;
  linregc_ridge_cv_options ridge;
  linregc_lasso_options lasso;
  linregc_logistic_options logistic;
  linregc_classifier_options pla;
  linregc_fit_init(&one, sizeof one);
  linregc_fits_init(&many, sizeof many);
  linregc_least_squares_init(&squares, sizeof squares);
  linregc_ridge_cv_init(&ridge, sizeof ridge);
  linregc_lasso_init(&lasso, sizeof lasso);
  linregc_logistic_init(&logistic, sizeof logistic);
  linregc_perceptron_init(&pla, sizeof pla);
  one.coef = many.coef = out;
  ridge.alphas = alphas;
  ridge.n_alphas = 3;
  lasso.alpha = 0.01;
  logistic.alpha = 1;
  pla.max_epochs = 3;
  squares.alpha = strcmp(name, "ridge") == 0;
  squares.cluster = (linregc_keys){&keys, strcmp(name, "clustered") == 0};
  squares.absorb = (linregc_keys){&keys, strcmp(name, "absorbed") == 0};
  if (strcmp(name, "ridge_cv") == 0) return linregc_ridge_cv(X, y, &ridge, &one, NULL);
  if (strcmp(name, "lasso") == 0) return linregc_lasso(X, y, &lasso, &one, NULL);
  if (strcmp(name, "lasso_path") == 0) return linregc_lasso_path(X, y, &lasso, &one, NULL);
  if (strcmp(name, "lasso_cv") == 0) return linregc_lasso_cv(X, y, &lasso, &one, NULL);
  if (strcmp(name, "descent") == 0) return linregc_gradient_descent(X, y, NULL, &one, NULL);
  if (strcmp(name, "logistic") == 0) return linregc_logistic(X, y, &logistic, &one, NULL);
  if (strcmp(name, "perceptron") == 0) return linregc_perceptron(X, y, &pla, &one, NULL);
  if (strcmp(name, "pocket") == 0) return linregc_pocket(X, y, NULL, &one, NULL);
  if (strcmp(name, "groups") == 0)
    return linregc_grouped_least_squares(X, y, keys, NULL, &many, NULL);
  if (strcmp(name, "windows") == 0)
    return linregc_rolling_least_squares(X, y, 90, NULL, &many, NULL);
  if (strcmp(name, "accumulator") != 0) return linregc_least_squares(X, y, &squares, &one, NULL);
  linregc_accumulator* sums = NULL;
  linregc_accumulator_create(NULL, 0, &sums, NULL);
  linregc_accumulator_update(sums, X, y, NULL, NULL);
  const linregc_status status = linregc_accumulator_solve(sums, NULL, &one, NULL);
  linregc_accumulator_free(sums);
  return status;
}

/* NOLINTNEXTLINE(misc-use-internal-linkage): sweep.py calls it */
linregc_status run(const char* name, const double* values, const double* y, const int64_t* keys,
                   int64_t rows, int64_t cols, double* out) {
  const linregc_matrix X = {values, LINREGC_FLOAT64, rows, cols, 1, rows};
  const linregc_model model = {y, y, 1, cols}; /* any weights take the same time */
  const double classes[] = {0, 1};
  if (strcmp(name, "predict") == 0) return linregc_scores(model, X, NULL, out, NULL);
  if (strcmp(name, "classify") == 0) return linregc_classify(model, classes, X, NULL, out, NULL);
  if (strcmp(name, "predict_proba") == 0) return linregc_probabilities(model, X, NULL, out, NULL);
  if (strcmp(name, "score") == 0)
    return linregc_evaluate(model, X, linregc_doubles(y, rows, 1), NULL, NULL, out, NULL);
  return fit(name, X, linregc_doubles(y, rows, 1), keys, out);
}
