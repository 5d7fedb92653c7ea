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

MatrixView view_of(const char* name, const linregc_matrix& matrix, const char* const* names) {
  MatrixView view(static_cast<const double*>(nullptr), matrix.rows, matrix.cols, matrix.row_stride,
                  matrix.col_stride);
  if (matrix.dtype == LINREGC_TABLE) {
    view = required(name, static_cast<const linregc_table*>(matrix.data))->table.view();
    if (view.rows != matrix.rows || view.cols != matrix.cols)
      throw InputError(std::string(name) + " is a table's view, and no longer has its shape");
  } else {
    view.data = matrix.data;
    view.dtype = checked_dtype(name, matrix.dtype, Dtype::uint64);
  }
  view.names = names;
  return view;
}

void copy_to(double* out, const std::vector<double>& values) {
  if (out != nullptr) std::copy(values.begin(), values.end(), out);
}

Result::Result(linregc_fit* fit) : given_(required("fit", fit)) {
  const linregc_fit given = complete("fit", fit, linregc_fit_init);
  whole_ = {given.size, given.coef, given.coef_stderr, given.intercept, given.intercept_stderr,
            given.r2};
}

void Result::store_model(const LinearModel& model, Index n_samples) {
  copy_to(whole_.coef, model.coef);
  copy_to(whole_.intercept, model.intercept);
  whole_.n_samples = n_samples;
  std::memcpy(given_, &whole_, whole_.size);
}

std::string Result::store(const LeastSquaresFit& fit) {
  const bool both = !fit.warning.empty() && !fit.accuracy_warning.empty();
  std::string warning = fit.warning + (both ? ". " : "") + fit.accuracy_warning;
  copy_to(whole_.coef_stderr, fit.coef_stderr);
  copy_to(whole_.intercept_stderr, fit.intercept_stderr);
  copy_to(whole_.r2, fit.r2);
  for (const double error : fit.in_sample_error)
    whole_.in_sample_error += error / static_cast<double>(fit.targets());
  whole_.rank = fit.rank;
  whole_.condition = fit.condition;
  whole_.converged = 1;
  store_model(fit, fit.n_samples);
  return warning;
}

std::string Result::store(const GradientDescentFit& fit) {
  std::string warning = fit.warning;
  whole_.in_sample_error = fit.in_sample_error;
  whole_.n_steps = fit.n_epochs;
  whole_.converged = fit.stop_reason == StopReason::converged ? 1 : 0;
  whole_.stop_reason = static_cast<int>(fit.stop_reason);
  whole_.learning_rate = fit.learning_rate;
  store_model(fit, fit.n_samples);
  return warning;
}

std::string Result::store(const LogisticFit& fit) {
  const bool both = !fit.warning.empty() && !fit.rank_warning.empty();
  std::string warning = fit.warning + (both ? ". " : "") + fit.rank_warning;
  copy_to(whole_.coef_stderr, fit.coef_stderr);
  copy_to(whole_.intercept_stderr, fit.intercept_stderr);
  whole_.in_sample_error = fit.in_sample_error;
  whole_.n_steps = fit.n_iterations;
  whole_.converged = fit.converged ? 1 : 0;
  whole_.classes[1] = 1;
  whole_.log_likelihood = fit.log_likelihood;
  whole_.separated = fit.separated ? 1 : 0;
  store_model(fit, fit.n_samples);
  return warning;
}

std::string Result::store(const LassoFit& fit) {
  copy_to(whole_.r2, fit.r2);
  for (const double error : fit.in_sample_error)
    whole_.in_sample_error += error / static_cast<double>(fit.targets());
  whole_.converged = 1;
  store_model(fit, fit.n_samples);
  return {};
}

std::string Result::store(const ClassifierFit& fit) {
  std::string warning = fit.warning;
  whole_.in_sample_error = fit.in_sample_error;
  whole_.n_steps = fit.n_updates;
  whole_.converged = fit.converged ? 1 : 0;
  std::copy(fit.classes.begin(), fit.classes.end(), whole_.classes);
  whole_.best_update = fit.best_update;
  store_model(fit, fit.n_samples);
  return warning;
}

}  // namespace linregc::c_api
