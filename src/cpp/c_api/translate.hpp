// Between the C API's structs and statuses, and the C++ API's.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "linregc/linregc.h"
#include "linregc/linregc.hpp"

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

// Fills as much of the caller's struct as it has.
template <class Struct>
void initialise(Struct* given, std::size_t size, Struct defaults) noexcept {
  if (given == nullptr) return;
  defaults.size = size;
  std::memcpy(given, &defaults, std::min(size, sizeof defaults));
}

// The caller's struct, with defaults for the fields that it is too old to have.
template <class Struct>
Struct complete(const char* name, const Struct* given, void (*init)(Struct*, std::size_t)) {
  Struct whole;
  init(&whole, sizeof whole);
  if (given == nullptr) return whole;
  if (given->size < sizeof given->size || given->size > sizeof whole) {
    throw InputError(std::string(name) +
                     " was not set up by its _init function, or is from a newer linregc");
  }
  std::memcpy(&whole, given, given->size);
  return whole;
}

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

// The caller's linregc_fit. It is checked at once, and written only by store().
class Result {
 public:
  explicit Result(linregc_fit* fit);

  // Each returns the fit's warning.
  std::string store(const LeastSquaresFit& fit);
  std::string store(const GradientDescentFit& fit);
  std::string store(const ClassifierFit& fit);

 private:
  void store_model(const LinearModel& model, Index n_samples);

  linregc_fit* given_;
  linregc_fit whole_;
};

}  // namespace linregc::c_api
