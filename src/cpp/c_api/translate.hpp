// Between the C API's structs and statuses, and the C++ API's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "linregc/linregc.h"
#include "linregc/linregc.hpp"

struct linregc_table {
  linregc::Table table;
};

struct linregc_accumulator : linregc::Accumulator {};

namespace linregc::c_api {

void set_text(linregc_message* message, const char* text) noexcept;
// For the exception being handled.
linregc_status report_error(linregc_message* message) noexcept;

// Runs a call that returns its warning, or nothing.
template <class Call>
linregc_status guarded(linregc_message* message, const Call& call) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      set_text(message, "");
    } else {
      set_text(message, call().c_str());
    }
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
template <class Struct>
constexpr std::size_t first_size();
#define LINREGC_FIRST_ENDED_WITH(Struct, field)                       \
  template <>                                                         \
  constexpr std::size_t first_size<Struct>() {                        \
    return offsetof(Struct, field) + sizeof(decltype(Struct::field)); \
  }
LINREGC_FIRST_ENDED_WITH(linregc_least_squares_options, min_rows)
LINREGC_FIRST_ENDED_WITH(linregc_gradient_descent_options, init_intercept)
LINREGC_FIRST_ENDED_WITH(linregc_classifier_options, init_intercept)
LINREGC_FIRST_ENDED_WITH(linregc_fit, best_update)
LINREGC_FIRST_ENDED_WITH(linregc_fits, rank)
LINREGC_FIRST_ENDED_WITH(linregc_run_options, user)
LINREGC_FIRST_ENDED_WITH(linregc_annotation, epsilon)
LINREGC_FIRST_ENDED_WITH(linregc_uncertainty, negative_rows)
LINREGC_FIRST_ENDED_WITH(linregc_diagnostics, cooks_distance)
LINREGC_FIRST_ENDED_WITH(linregc_ridge_cv_options, folds)
LINREGC_FIRST_ENDED_WITH(linregc_lasso_options, folds)
LINREGC_FIRST_ENDED_WITH(linregc_logistic_options, cluster)
LINREGC_FIRST_ENDED_WITH(linregc_glm_options, panel)
LINREGC_FIRST_ENDED_WITH(linregc_iv_options, panel)
LINREGC_FIRST_ENDED_WITH(linregc_quantile_options, panel)
LINREGC_FIRST_ENDED_WITH(linregc_huber_options, panel)
LINREGC_FIRST_ENDED_WITH(linregc_epoch_options, columns)
#undef LINREGC_FIRST_ENDED_WITH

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
  if (given->size < first_size<Struct>()) {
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

// A copy of the caller's array, which may be null only if it is empty.
template <class T>
std::vector<T> vector_of(const char* name, const T* data, Index count) {
  if (count < 0) throw InputError(std::string(name) + " has a negative size");
  if (count == 0) return {};
  required(name, data);
  return {data, data + count};
}
template <class Array>
auto vector_of(const char* name, const Array& array) {
  return vector_of(name, array.data, array.count);
}

// Unless `out` is null.
template <class T>
void copy_to(T* out, const std::vector<T>& values) {
  if (out != nullptr) std::copy(values.begin(), values.end(), out);
}
template <class T>
void write_to(T* out, T value) {
  if (out != nullptr) *out = value;
}

// An array with something for each of X's rows, which may be null only if there are none.
template <class T>
T* for_rows(const char* name, T* array, const linregc_matrix& X) {
  return X.rows > 0 ? required(name, array) : array;
}

LinearModel model_of(const linregc_model& model);
std::vector<const Index*> keys_of(const char* name, const linregc_keys& keys);
void set_folds(FoldOptions& options, const linregc_folds& folds);

// The options of a call that fits nothing.
struct CallOptions : RunOptions {
  explicit CallOptions(const linregc_run_options* given);
  Missing missing = Missing::raise;
};

// The options for anything but one whole fit, which cannot have clusters and the like.
linregc_least_squares_options unrelated_rows(const linregc_least_squares_options* given);
// The same, where errors can only be classical.
linregc_least_squares_options classical(const linregc_least_squares_options* given);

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

}  // namespace linregc::c_api
