/* Predicts with intervals from a least-squares fit that Python saved:
 *
 *   predict_c fit.json [level] < rows
 *
 * Each row has the features in the order of `coef`, with spaces between them. For each row and
 * target, this prints the prediction and the two ends of the interval of a new observation. */
#include <jansson.h>
#include <linregc/linregc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  linregc_model model;
  linregc_uncertainty uncertainty;
  double freedom;
} saved_fit;

/* Returns the exit status of a failure. */
static int fail(const char* reason) {
  (void)fprintf(stderr, "predict_c: %s\n", reason);
  return EXIT_FAILURE;
}

static int is_text(const json_t* value, const char* text) {
  return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static double number_of(const json_t* value) {
  if (is_text(value, "Infinity")) return INFINITY;
  if (is_text(value, "-Infinity")) return -INFINITY;
  return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Counts the numbers in nested lists, and writes them to `out` unless it is null. */
static int64_t flatten(const json_t* value, double* out) { /* NOLINT(misc-no-recursion) */
  if (!json_is_array(value)) {
    if (out != NULL) *out = number_of(value);
    return 1;
  }
  int64_t count = 0;
  for (size_t i = 0; i < json_array_size(value); ++i)
    count += flatten(json_array_get(value, i), out == NULL ? NULL : out + count);
  return count;
}

/* Puts a key's numbers at `*room`, and moves that past them. */
static linregc_numbers read_numbers(const json_t* file, const char* key, double** room) {
  const json_t* value = json_object_get(file, key);
  const linregc_numbers numbers = {*room, value == NULL ? 0 : flatten(value, *room)};
  *room += numbers.count;
  return numbers;
}

/* The degrees of freedom of the t distribution. */
static double freedom_of(const json_t* file) {
  const json_t* clusters = json_object_get(file, "n_clusters");
  double freedom = number_of(json_object_get(file, "degrees_of_freedom"));
  for (size_t i = 0; i < json_array_size(clusters) && freedom > 0; ++i) {
    const double fewer = number_of(json_array_get(clusters, i)) - 1;
    if (i == 0 || fewer < freedom) freedom = fewer;
  }
  return freedom;
}

/* `room` must hold all the file's numbers. Returns null, or what is wrong. */
static const char* read_fit(const json_t* file, double* room, saved_fit* fit) {
  const json_t* kind = json_object_get(file, "kind");
  const json_int_t version = json_integer_value(json_object_get(file, "version"));
  if (!is_text(json_object_get(file, "format"), "linregc") || version < 1 || version > 3)
    return "the file is not a linregc model of version 1 to 3";
  if (!is_text(kind, "least_squares") && !is_text(kind, "ridge_cv"))
    return "the model is not a least-squares fit";

  linregc_uncertainty* uncertainty = &fit->uncertainty;
  linregc_uncertainty_init(uncertainty, sizeof *uncertainty);
  uncertainty->centre = read_numbers(file, "centre", &room);
  uncertainty->root = read_numbers(file, "root", &room);
  uncertainty->scale = read_numbers(file, "scale", &room);
  uncertainty->sigma = read_numbers(file, "sigma", &room);
  if (json_is_array(json_object_get(file, "constraints")))
    uncertainty->constraints = read_numbers(file, "constraints", &room);
  if (json_is_array(json_object_get(file, "own"))) {
    uncertainty->own = read_numbers(file, "own", &room);
    const json_t* covariance = json_object_get(file, "covariance");
    uncertainty->lacks_own_pairs = is_text(covariance, "hac") || is_text(covariance, "cluster") ||
                                   is_text(covariance, "jackknife");
  }
  uncertainty->shared_root = json_array_size(json_object_get(file, "root")) == 1;
  uncertainty->negative_rows = json_integer_value(json_object_get(file, "negative_rows"));
  fit->freedom = freedom_of(file);

  const linregc_numbers coef = read_numbers(file, "coef", &room);
  const linregc_numbers intercept = read_numbers(file, "intercept", &room);
  fit->model =
      (linregc_model){coef.data, intercept.data, intercept.count, uncertainty->centre.count};
  if (coef.count == 0 || coef.count != intercept.count * uncertainty->centre.count ||
      uncertainty->scale.count != intercept.count)
    return "the sizes in the file do not agree";
  return NULL;
}

/* Returns how many of the `count` numbers there were, or -1 at a word that is none. */
static int64_t read_row(double* row, int64_t count) {
  for (int64_t j = 0; j < count; ++j) {
    char word[64];
    char* end = NULL;
    if (scanf("%63s", word) != 1) return j;
    row[j] = strtod(word, &end);
    if (*end != '\0') return -1;
  }
  return count;
}

static int predict_rows(const saved_fit* fit, double level, double* row, double* centre,
                        double* error) {
  const linregc_model model = fit->model;
  const linregc_matrix X = linregc_doubles(row, 1, model.features);
  const double weight = 1;
  const double reach = -linregc_t_quantile((1 - level) / 2, fit->freedom);
  linregc_message message;
  int64_t found = 0;
  while ((found = read_row(row, model.features)) == model.features) {
    if (linregc_scores(model, X, NULL, centre, &message) != LINREGC_OK ||
        linregc_prediction_stderr(&fit->uncertainty, X, linregc_doubles(&weight, 1, 1), NULL, error,
                                  &message) != LINREGC_OK)
      return fail(message.text);
    for (int64_t t = 0; t < model.targets; ++t) {
      printf("%.17g %.17g %.17g\n", centre[t], centre[t] - (reach * error[t]),
             centre[t] + (reach * error[t]));
    }
  }
  return found == 0 ? EXIT_SUCCESS : fail("a row must have a number for each feature");
}

static int predict_with(const saved_fit* fit, double level) {
  double* row = calloc((size_t)fit->model.features, sizeof *row);
  double* centre = calloc((size_t)fit->model.targets, sizeof *centre);
  double* error = calloc((size_t)fit->model.targets, sizeof *error);
  const int status = row == NULL || centre == NULL || error == NULL
                         ? fail("out of memory")
                         : predict_rows(fit, level, row, centre, error);
  free(row);
  free(centre);
  free(error);
  return status;
}

static int predict_from(json_t* file, double level) {
  size_t count = 1;
  for (void* key = json_object_iter(file); key != NULL; key = json_object_iter_next(file, key))
    count += (size_t)flatten(json_object_iter_value(key), NULL);
  double* room = calloc(count, sizeof *room);
  saved_fit fit;
  const char* fault = room == NULL ? "out of memory" : read_fit(file, room, &fit);
  const int status = fault != NULL ? fail(fault) : predict_with(&fit, level);
  free(room);
  return status;
}

int main(int argc, char** argv) {
  const double level = argc == 3 ? strtod(argv[2], NULL) : 0.95;
  if (argc < 2 || argc > 3 || !(level > 0 && level < 1))
    return fail("usage: predict_c fit.json [level between 0 and 1] < rows");
  json_error_t error;
  json_t* file = json_load_file(argv[1], JSON_ALLOW_NUL, &error);
  if (file == NULL) return fail(error.text);
  const int status = predict_from(file, level);
  json_decref(file);
  return status;
}
