#include "c_api/translate.hpp"

namespace linregc::c_api {

void set_text(linregc_message* message, const char* text) noexcept {
  if (message == nullptr) return;
  const std::size_t size = std::min(std::strlen(text), sizeof message->text - 1);
  *std::copy_n(text, size, message->text) = '\0';
}

linregc_status report_error(linregc_message* message) noexcept {
  const auto report = [&](linregc_status status, const char* text) {
    set_text(message, text);
    return status;
  };
  try {
    throw;
  } catch (const InputError& error) {
    return report(LINREGC_INVALID_INPUT, error.what());
  } catch (const DivergenceError& error) {
    return report(LINREGC_DIVERGED, error.what());
  } catch (const Cancelled& error) {
    return report(LINREGC_CANCELLED, error.what());
  } catch (const OutOfMemory& error) {
    return report(LINREGC_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return report(LINREGC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return report(LINREGC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(LINREGC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(LINREGC_INTERNAL_ERROR, "the progress callback threw an exception");
  }
}

Dtype checked_dtype(const char* name, int dtype, Dtype last) {
  if (dtype < 0 || dtype > static_cast<int>(last)) {
    throw InputError(std::string(name) + " must have a dtype such as LINREGC_FLOAT64, not " +
                     std::to_string(dtype));
  }
  return static_cast<Dtype>(dtype);
}

namespace {

MatrixView plain_view(const char* name, const linregc_matrix& matrix) {
  if (matrix.dtype == LINREGC_TABLE)
    return required(name, static_cast<const linregc_table*>(matrix.data))->table.view();
  MatrixView view(static_cast<const double*>(matrix.data), matrix.rows, matrix.cols,
                  matrix.row_stride, matrix.col_stride);
  view.dtype = checked_dtype(name, matrix.dtype, Dtype::uint64);
  return view;
}

MatrixView annotated_view(const char* name, const linregc_annotation* given) {
  const auto annotation = complete(name, required(name, given), linregc_annotation_init);
  MatrixView view = plain_view(name, annotation.matrix);
  view.skipped = annotation.skipped.data;
  view.skipped_count = annotation.skipped.count;
  view.names = annotation.names;
  view.epsilon = annotation.epsilon;
  return view;
}

}  // namespace

MatrixView view_of(const char* name, const linregc_matrix& matrix, const char* const* names) {
  MatrixView view = matrix.dtype == LINREGC_ANNOTATED
                        ? annotated_view(name, static_cast<const linregc_annotation*>(matrix.data))
                        : plain_view(name, matrix);
  if (view.rows != matrix.rows || view.cols != matrix.cols)
    throw InputError(std::string(name) + " is a view, and no longer has the shape of its data");
  if (names != nullptr) view.names = names;
  return view;
}

LinearModel model_of(const linregc_model& model) {
  if (model.targets < 1 || model.features < 0)
    throw InputError("a model must have at least one target, and no negative number of features");
  return {vector_of("coef", model.coef, model.targets * model.features),
          vector_of("intercept", model.intercept, model.targets)};
}

std::vector<const Index*> keys_of(const char* name, const linregc_keys& keys) {
  std::vector<const Index*> columns = vector_of(name, keys.columns, keys.count);
  for (const Index* column : columns) required(name, column);
  return columns;
}

void set_folds(FoldOptions& options, const linregc_folds& folds) {
  options.folds = folds.count;
  options.fold_labels = folds.labels;
  options.keep_fold_errors = folds.keep_errors != 0;
  if (folds.splits == nullptr) return;
  for (const linregc_split& split : vector_of("splits", folds.splits, folds.count))
    options.splits.push_back({vector_of("train", split.train), vector_of("test", split.test)});
}

CallOptions::CallOptions(const linregc_run_options* given) {
  const auto from = complete("options", given, linregc_run_init);
  set_run_options(*this, from);
  if (from.predict_missing != 0) missing = Missing::drop;
}

linregc_least_squares_options unrelated_rows(const linregc_least_squares_options* given) {
  const auto options = complete("options", given, linregc_least_squares_init);
  if (options.cluster.count != 0 || options.absorb.count != 0 || options.lags != -1 ||
      options.time != nullptr || options.panel != nullptr || options.keep_state != 0)
    throw InputError(
        "cluster, absorb, lags, time, panel and keep_state are for linregc_least_squares alone");
  return options;
}

linregc_least_squares_options classical(const linregc_least_squares_options* given) {
  const auto options = unrelated_rows(given);
  if (options.covariance != LINREGC_CLASSICAL && options.covariance != LINREGC_AUTO)
    throw InputError("covariance must be classical for this call");
  return options;
}

}  // namespace linregc::c_api
