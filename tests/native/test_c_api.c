/* The C API's own promises: statuses, messages, struct sizes and ownership. */
#include <linregc/linregc.h>
#include <math.h>
#include <string.h>

#include "check.h"

static const double x[] = {0, 1, 2, 3, 4, 5};
static const double y[] = {1, 3, 5, 7, 9, 11};
static const double labels[] = {3, 3, 3, 8, 8, 8};
static double coef[2];
static double intercept;
static linregc_fit fit;
static linregc_message message;

static int says(const char* text) { return strstr(message.text, text) != NULL; }
static linregc_matrix column(const double* values) { return linregc_doubles(values, 6, 1); }

static void any_strides_and_types_are_read(void) {
  const float backwards[] = {5, -1, 4, -1, 3, -1, 2, -1, 1, -1, 0};
  const linregc_matrix X = {backwards + 10, LINREGC_FLOAT32, 6, 1, -2, 0};
  double out[6] = {0};
  CHECK(linregc_least_squares(X, column(y), NULL, &fit, &message) == LINREGC_OK);
  CHECK(coef[0] == 2 && intercept == 1 && fit.rank == 1 && fit.n_samples == 6 &&
        message.text[0] == '\0');
  CHECK(linregc_predict(X, linregc_doubles(coef, 1, 1), &intercept, NULL, 0, out, NULL) ==
        LINREGC_OK);
  CHECK(out[0] == 1 && out[5] == 11);
  CHECK(linregc_perceptron(X, column(labels), NULL, &fit, NULL) == LINREGC_OK && fit.converged);
  CHECK(linregc_predict(X, linregc_doubles(coef, 1, 1), &intercept, fit.classes, 1, out, NULL) ==
        LINREGC_OK);
  CHECK(out[2] == 3 && out[3] == 8);
}

static void failures_have_a_status_and_a_message_and_write_nothing(void) {
  const double gap[] = {0, 1, NAN, 3, 4, 5};
  const char* const names[] = {"age"};
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.column_names = names;
  coef[0] = 42;
  CHECK(linregc_least_squares(column(gap), column(y), &options, &fit, &message) ==
        LINREGC_INVALID_INPUT);
  CHECK(strstr(message.text, "X has NaN at row 2, column \"age\"; drop or fill it first") ==
        message.text);
  CHECK(linregc_least_squares(column(NULL), column(y), NULL, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("null"));
  CHECK(linregc_least_squares(linregc_doubles(x, -6, 1), column(y), NULL, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("negative"));
  CHECK(linregc_pocket(linregc_doubles(x, 3, 2), column(labels), NULL, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("3 rows"));
  CHECK(linregc_least_squares(column(x), column(y), NULL, NULL, &message) ==
            LINREGC_INVALID_INPUT &&
        says("fit is a null"));
  options.covariance = 256;
  CHECK(linregc_least_squares(column(x), column(y), &options, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("covariance"));

  linregc_gradient_descent_options descent;
  linregc_gradient_descent_init(&descent, sizeof descent);
  descent.learning_rate = 1;
  CHECK(linregc_gradient_descent(column(x), column(y), &descent, &fit, &message) ==
            LINREGC_DIVERGED &&
        says("largest stable rate"));
  CHECK(coef[0] == 42);

  descent.learning_rate = 0.01;
  descent.max_epochs = 1;
  descent.init_coef = y;
  CHECK(linregc_gradient_descent(column(x), column(y), &descent, &fit, &message) == LINREGC_OK &&
        says("did not converge"));
  CHECK(fit.stop_reason == LINREGC_MAX_EPOCHS && fit.n_steps == 1 && intercept > 0.0349 &&
        intercept < 0.0351);
}

static int cancel_at_third(int64_t done, int64_t total, void* calls) {
  return done <= total && ++*(int*)calls == 3;
}

static void the_callback_cancels(void) {
  const double mixed[] = {0, 1, 0, 1, 0, 1};
  int calls = 0;
  linregc_classifier_options options;
  linregc_perceptron_init(&options, sizeof options);
  options.max_updates = INT64_MAX;
  options.progress = cancel_at_third;
  options.user = &calls;
  CHECK(linregc_perceptron(column(x), column(mixed), &options, &fit, &message) ==
            LINREGC_CANCELLED &&
        calls == 3);
}

/* Calls a function with one struct, the `which`th, of the given size. */
static linregc_status call_with_size(int which, size_t size) {
  linregc_least_squares_options squares;
  linregc_gradient_descent_options descent;
  linregc_classifier_options classifier;
  linregc_fit one;
  linregc_fits many;
  switch (which) {
    case 0:
      linregc_least_squares_init(&squares, size);
      return linregc_least_squares(column(x), column(y), &squares, &fit, &message);
    case 1:
      linregc_gradient_descent_init(&descent, size);
      return linregc_gradient_descent(column(x), column(y), &descent, &fit, &message);
    case 2:
      linregc_pocket_init(&classifier, size);
      return linregc_pocket(column(x), column(labels), &classifier, &fit, &message);
    case 3:
      linregc_fit_init(&one, size);
      return linregc_least_squares(column(x), column(y), NULL, &one, &message);
    default:
      linregc_fits_init(&many, size);
      return linregc_rolling_least_squares(column(x), column(y), 3, NULL, &many, &message);
  }
}

static void structs_of_the_first_release_work_and_smaller_ones_are_refused(void) {
  const size_t released[] = {112, 144, 104, 128, 64}; /* in 0.1.0, with 64-bit pointers */
  for (int which = 0; which < 5; ++which) {
    CHECK(call_with_size(which, 0) == LINREGC_INVALID_INPUT && says("_init"));
    CHECK(call_with_size(which, sizeof(void*)) == LINREGC_INVALID_INPUT && says("too small"));
    CHECK(call_with_size(which, 4096) == LINREGC_INVALID_INPUT && says("newer"));
    if (sizeof(void*) != 8) continue;
    CHECK(call_with_size(which, released[which] - 1) == LINREGC_INVALID_INPUT);
    CHECK(call_with_size(which, released[which]) == LINREGC_OK);
  }
}

static void an_accumulator_is_exported_and_merged(void) {
  linregc_accumulator* first = NULL;
  linregc_accumulator* second = NULL;
  double state[64];
  int64_t size = 3;
  CHECK(linregc_accumulator_create(NULL, 0, &first, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_update(first, linregc_doubles(x, 1, 1), linregc_doubles(y, 1, 1), NULL,
                                   NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_export(first, state, &size, &message) == LINREGC_INVALID_INPUT &&
        says("room"));
  CHECK(linregc_accumulator_export(first, NULL, &size, NULL) == LINREGC_OK && size == 25);
  CHECK(linregc_accumulator_export(first, state, &size, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_create(state, size - 1, &second, &message) == LINREGC_INVALID_INPUT &&
        says("damaged") && second == NULL);
  CHECK(linregc_accumulator_create(state, size, &second, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_update(second, column(x), column(y), NULL, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_merge(first, second, NULL) == LINREGC_OK);
  CHECK(linregc_accumulator_solve(first, NULL, &fit, NULL) == LINREGC_OK && coef[0] == 2 &&
        fit.n_samples == 8);
  linregc_accumulator_free(first);
  linregc_accumulator_free(second);
}

static void groups_and_windows_fill_the_callers_arrays(void) {
  const int64_t keys[] = {9, -4, 9, -4, 9, 70};
  int64_t distinct[3] = {0};
  int64_t count = 0;
  double slopes[6] = {0};
  linregc_fits fits;
  linregc_fits_init(&fits, sizeof fits);
  fits.coef = slopes;
  CHECK(linregc_group_keys(keys, 6, &count, distinct, NULL) == LINREGC_OK && count == 3 &&
        distinct[0] == -4);
  CHECK(linregc_grouped_least_squares(column(x), column(labels), keys, NULL, &fits, &message) ==
            LINREGC_OK &&
        says("1 had fewer"));
  CHECK(slopes[0] == 2.5 && slopes[1] == 1.25 && slopes[2] != slopes[2]);
  CHECK(linregc_rolling_least_squares(column(x), column(labels), 2, NULL, &fits, NULL) ==
        LINREGC_OK);
  CHECK(slopes[2] == 0 && slopes[3] == 5);
}

static void a_table_takes_columns_factors_and_sparse_rows(void) {
  /* target = 1 + 2 * number + 10 * (level 1) + 20 * (level 2) + 5 * sparse */
  const int64_t number[] = {0, 1, 2, 3, 4, 7};
  const int8_t codes[] = {0, 1, 2, 0, 1, 2};
  const int32_t starts[] = {0, 0, 0, 0, 2, 2, 2};
  int32_t indices[] = {0, 0};
  const double values[] = {0.25, 0.75};
  const double target[] = {1, 13, 25, 12, 19, 35};
  const uint8_t second_is_null = 0x3D;
  const linregc_chunk halves[] = {{number, 2, 1, NULL, 0, NULL}, {number + 2, 4, 1, NULL, 0, NULL}};
  const linregc_chunk levels = {codes, 6, 1, NULL, 0, NULL};
  const linregc_chunk with_null = {number, 6, 1, &second_is_null, 0, NULL};
  const linregc_matrix row_starts = {starts, LINREGC_INT32, 7, 1, 1, 0};
  const linregc_matrix columns = {indices, LINREGC_INT32, 2, 1, 1, 0};
  double found[5] = {0};
  linregc_table* table = NULL;
  linregc_fit wide;
  linregc_fit_init(&wide, sizeof wide);
  wide.coef = found;
  CHECK(linregc_table_create(6, &table, &message) == LINREGC_OK);
  CHECK(linregc_table_add_column(table, (linregc_column){LINREGC_INT64, halves, 1, 0}, &message) ==
            LINREGC_INVALID_INPUT &&
        says("2 values"));
  CHECK(linregc_table_add_column(table, (linregc_column){LINREGC_INT64, halves, 2, 0}, &message) ==
        LINREGC_OK);
  CHECK(linregc_table_add_factor(table, (linregc_column){LINREGC_INT8, &levels, 1, 0}, 3, 0,
                                 &message) == LINREGC_OK);
  indices[1] = 1;
  CHECK(linregc_table_add_csr(table, 1, row_starts, columns, linregc_doubles(values, 2, 1),
                              &message) == LINREGC_INVALID_INPUT &&
        says("index"));
  indices[1] = 0;
  CHECK(linregc_table_add_csr(table, 1, row_starts, columns, linregc_doubles(values, 2, 1),
                              &message) == LINREGC_OK);
  const linregc_matrix X = linregc_table_view(table);
  CHECK(X.cols == 4 && linregc_least_squares(X, column(target), NULL, &wide, NULL) == LINREGC_OK);
  CHECK(fabs(found[0] - 2) + fabs(found[1] - 10) + fabs(found[2] - 20) + fabs(found[3] - 5) <
        1e-12);

  CHECK(linregc_table_add_column(table, (linregc_column){LINREGC_INT64, &with_null, 1, 0},
                                 &message) == LINREGC_OK);
  CHECK(linregc_least_squares(X, column(target), NULL, &wide, &message) == LINREGC_INVALID_INPUT &&
        says("shape"));
  CHECK(linregc_least_squares(linregc_table_view(table), column(target), NULL, &wide, &message) ==
            LINREGC_INVALID_INPUT &&
        says("row 1, column 4"));
  linregc_table_free(table);
}

static void dummies_take_multipliers_and_masks(void) {
  /* Code 1 has a dummy, which is multiplied by x; code 2 counts as a null, as does the last row. */
  const int8_t codes[] = {0, 1, 2, 1, 0, 1};
  const uint8_t last_is_null[] = {0, 0, 0, 0, 0, 1};
  const int64_t dummy_of_code[] = {-1, 0, -2};
  const linregc_chunk levels = {codes, 6, 1, NULL, 0, NULL};
  const linregc_chunk numbers = {x, 6, 1, NULL, 0, last_is_null};
  const linregc_column multiplier = {LINREGC_FLOAT64, &numbers, 1, 0};
  const linregc_model doubling = {x + 2, x, 1, 1};
  const linregc_matrix none = {0};
  double out[6] = {0};
  int64_t counts[3] = {0};
  linregc_table* table = NULL;
  linregc_run_options options;
  linregc_run_init(&options, sizeof options);
  options.predict_missing = 1;
  CHECK(linregc_table_create(6, &table, NULL) == LINREGC_OK);
  CHECK(linregc_table_add_dummies(table, (linregc_column){LINREGC_INT8, &levels, 1, 0},
                                  (linregc_indices){dummy_of_code, 3}, 1, &multiplier, 1,
                                  NULL) == LINREGC_OK);
  CHECK(linregc_scores(doubling, linregc_table_view(table), NULL, out, NULL) ==
        LINREGC_INVALID_INPUT);
  CHECK(linregc_scores(doubling, linregc_table_view(table), &options, out, NULL) == LINREGC_OK);
  CHECK(out[1] == 2 && isnan(out[2]) && out[3] == 6 && out[4] == 0 && isnan(out[5]));
  CHECK(linregc_count_codes((linregc_matrix){codes, LINREGC_INT8, 6, 1, 1, 0}, 3, none, NULL,
                            counts, NULL) == LINREGC_OK);
  CHECK(counts[0] == 2 && counts[1] == 3 && counts[2] == 1);
  linregc_table_free(table);
}

static void missing_rows_are_found_and_skipped(void) {
  const double gaps[] = {0, NAN, 2, 3, NAN, 5};
  const char* const names[] = {"age"};
  const linregc_matrix both[] = {column(gaps), column(y)};
  int64_t rows[6] = {0};
  linregc_annotation X;
  linregc_annotation_init(&X, sizeof X);
  X.matrix = both[0];
  X.names = names;
  X.skipped.data = rows;
  CHECK(linregc_least_squares(linregc_annotated(&X), both[1], NULL, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("age"));
  CHECK(linregc_missing_rows(both, 2, NULL, rows, &X.skipped.count, NULL) == LINREGC_OK);
  CHECK(X.skipped.count == 2 && rows[0] == 1 && rows[1] == 4);
  linregc_annotation target = X;
  target.matrix = both[1];
  CHECK(linregc_least_squares(linregc_annotated(&X), linregc_annotated(&target), NULL, &fit,
                              NULL) == LINREGC_OK);
  CHECK(coef[0] == 2 && fit.n_samples == 4);

  double slopes[4] = {0};
  linregc_fits fits;
  linregc_fits_init(&fits, sizeof fits);
  fits.coef = slopes;
  CHECK(linregc_rolling_least_squares(linregc_annotated(&X), linregc_annotated(&target), 2, NULL,
                                      &fits, NULL) == LINREGC_OK);
  CHECK(isnan(slopes[0]) && slopes[3] == 2);
}

static void null_arrays_and_misplaced_options_are_refused(void) {
  const linregc_model empty = {0};
  const linregc_matrix none = {0};
  double out[6];
  linregc_fits fits;
  linregc_fits_init(&fits, sizeof fits);
  linregc_uncertainty uncertainty;
  linregc_uncertainty_init(&uncertainty, sizeof uncertainty);
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.cluster.count = 1;
  CHECK(linregc_least_squares(column(x), column(y), &options, &fit, &message) ==
            LINREGC_INVALID_INPUT &&
        says("cluster is a null"));
  CHECK(linregc_rolling_least_squares(column(x), column(y), 3, &options, &fits, &message) ==
            LINREGC_INVALID_INPUT &&
        says("alone"));
  CHECK(linregc_scores(empty, column(x), NULL, out, &message) == LINREGC_INVALID_INPUT);
  CHECK(linregc_parameter_covariance(&uncertainty, 0, NULL, out, &message) ==
            LINREGC_INVALID_INPUT &&
        says("do not agree"));
  CHECK(linregc_prediction_stderr(NULL, column(x), none, NULL, out, &message) ==
            LINREGC_INVALID_INPUT &&
        says("null"));
}

static void the_library_describes_itself(void) {
  const char* name = NULL;
  int threads = 0;
  CHECK(linregc_version()[1] == '.');
  CHECK(linregc_instruction_set(&name, NULL) == LINREGC_OK && name != NULL);
  CHECK(linregc_set_thread_limit(77, NULL) == LINREGC_OK);
  CHECK(linregc_default_threads(&threads, NULL) == LINREGC_OK && threads == 77);
  CHECK(linregc_set_thread_limit(0, NULL) == LINREGC_OK);
}

int main(void) {
  linregc_fit_init(&fit, sizeof fit);
  fit.coef = coef;
  fit.intercept = &intercept;
  any_strides_and_types_are_read();
  failures_have_a_status_and_a_message_and_write_nothing();
  a_table_takes_columns_factors_and_sparse_rows();
  the_callback_cancels();
  structs_of_the_first_release_work_and_smaller_ones_are_refused();
  an_accumulator_is_exported_and_merged();
  groups_and_windows_fill_the_callers_arrays();
  dummies_take_multipliers_and_masks();
  missing_rows_are_found_and_skipped();
  null_arrays_and_misplaced_options_are_refused();
  the_library_describes_itself();
  return report_checks();
}
