// Between the C API's structs and statuses, and the C++ API's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>

#include "linregc/linregc.h"
#include "linregc/linregc.hpp"

struct linregc_table {
  linregc::Table table;
};

namespace linregc::c_api {

void set_text(linregc_message* message, const char* text) noexcept;
// For the exception being handled.
linregc_status report_error(linregc_message* message) noexcept;

// Runs a call that returns its warning, or an empty string.
template <class Call>
linregc_status guarded(linregc_message* message, const Call& call) noexcept {
  try {
    set_text(message, call().c_str());
    return LINREGC_OK;
  } catch (...) {
    return report_error(message);
  }
}

template <class T>
T* required(const char* name, T* pointer) {
  if (pointer == nullptr) throw InputError(std::string(name) + " is a null pointer");
  return pointer;
}

// The size of each struct in the release that introduced it: up to what was then its last field.
constexpr std::size_t first_size(const linregc_least_squares_options* /*type*/) {
  return offsetof(linregc_least_squares_options, min_rows) + sizeof(int64_t);
}
constexpr std::size_t first_size(const linregc_gradient_descent_options* /*type*/) {
  return offsetof(linregc_gradient_descent_options, init_intercept) + sizeof(double*);
}
constexpr std::size_t first_size(const linregc_classifier_options* /*type*/) {
  return offsetof(linregc_classifier_options, init_intercept) + sizeof(double*);
}
constexpr std::size_t first_size(const linregc_logistic_options* /*type*/) {
  return offsetof(linregc_logistic_options, balanced) + sizeof(int);
}
constexpr std::size_t first_size(const linregc_lasso_options* /*type*/) {
  return offsetof(linregc_lasso_options, folds) + sizeof(int64_t);
}
constexpr std::size_t first_size(const linregc_path* /*type*/) {
  return offsetof(linregc_path, within_one_stderr) + sizeof(int64_t);
}
constexpr std::size_t first_size(const linregc_fit* /*type*/) {
  return offsetof(linregc_fit, best_update) + sizeof(int64_t);
}
constexpr std::size_t first_size(const linregc_fits* /*type*/) {
  return offsetof(linregc_fits, rank) + sizeof(int64_t*);
}

// Fills as much of the caller's struct as it has, and always its size, for complete() to check.
template <class Struct>
void initialise(Struct* given, std::size_t size, Struct defaults) noexcept {
  if (given == nullptr) return;
  std::memcpy(given, &defaults, std::min(size, sizeof defaults));
  given->size = size;
}

// The caller's struct, with defaults for the fields that it is too old to have.
template <class Struct>
Struct complete(const char* name, const Struct* given, void (*init)(Struct*, std::size_t)) {
  Struct whole;
  init(&whole, sizeof whole);
  if (given == nullptr) return whole;
  if (given->size < first_size(given)) {
    throw InputError(std::string(name) + " has a size of " + std::to_string(given->size) +
                     " bytes, which is too small; give its _init function the sizeof the struct, "
                     "not of a pointer");
  }
  if (given->size > sizeof whole) {
    throw InputError(std::string(name) +
                     " was not set up by its _init function, or is from a newer linregc");
  }
  std::memcpy(&whole, given, given->size);
  return whole;
}

Dtype checked_dtype(const char* name, int dtype, Dtype last);
MatrixView view_of(const char* name, const linregc_matrix& matrix,
                   const char* const* names = nullptr);

// Out of range, it gives a value that the core refuses by name.
template <class Enum>
Enum enum_of(int value) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
  return static_cast<Enum>(value >= 0 && value < 255 ? value : 255);
}

template <class From>
void set_run_options(RunOptions& options, const From& from) {
  options.threads = from.threads;
  if (from.progress == nullptr) return;
  options.progress = [call = from.progress, user = from.user](Index done, Index total) {
    return call(done, total, user) == 0;
  };
}

template <class From>
void set_regression_options(RegressionOptions& options, const From& from) {
  set_run_options(options, from);
  options.sample_weight = view_of("sample_weight", from.sample_weight);
  options.alpha = from.alpha;
  options.fit_intercept = from.fit_intercept != 0;
}

// Unless `out` is null.
void copy_to(double* out, const std::vector<double>& values);

// The caller's linregc_fit. It is checked at once, and written only by store().
class Result {
 public:
  explicit Result(linregc_fit* fit);

  // Each returns the fit's warning.
  std::string store(const LeastSquaresFit& fit);
  std::string store(const GradientDescentFit& fit);
  std::string store(const ClassifierFit& fit);
  std::string store(const LassoFit& fit);
  std::string store(const LogisticFit& fit);

 private:
  void store_model(const LinearModel& model, Index n_samples);

  linregc_fit* given_;
  linregc_fit whole_;
};

}  // namespace linregc::c_api
