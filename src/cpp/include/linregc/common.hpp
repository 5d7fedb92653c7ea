// What every algorithm shares: views of the caller's data, errors, threads and progress.
#pragma once

#include <cstdint>
#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "linregc/export.h"

namespace linregc {

using Index = std::int64_t;

// A bool is a uint8. `bit` is for a Column alone: Arrow's booleans, eight to a byte.
enum class Dtype : std::uint8_t {
  float64,
  float32,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  bit
};

template <class T>
constexpr Dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? Dtype::float64 : Dtype::float32;
  const int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<Dtype>(static_cast<int>(std::is_signed_v<T> ? Dtype::int8 : Dtype::uint8) +
                            doublings);
}

class Layout;

// A borrowed matrix, read in place and never changed. Strides count elements and may be negative
// or zero. A vector is a matrix of one column. Table::view() gives one of other kinds of data.
struct MatrixView {
  const void* data = nullptr;
  Dtype dtype = Dtype::float64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  // Optional, one for each column: the names that errors and warnings use.
  const char* const* names = nullptr;
  // Optional, one for each column: the machine epsilon of the type that it was first stored in, if
  // that was narrower than `dtype`. The rank test allows for this much rounding.
  const double* epsilon = nullptr;
  // Optional: rows to leave out, ascending. `rows` still counts them, and so do the row numbers in
  // errors. Results for each row, such as predictions, are for the others alone.
  const Index* skipped = nullptr;
  Index skipped_count = 0;
  const Layout* layout = nullptr;  // a Table's, in place of `data`

  MatrixView() = default;
  template <class T>
  MatrixView(const T* values, Index n, Index d, Index row_step, Index col_step)
      : data(values),
        dtype(dtype_of<T>()),
        rows(n),
        cols(d),
        row_stride(row_step),
        col_stride(col_step) {}
  // Contiguous rows, as in a C array.
  template <class T>
  MatrixView(const T* values, Index n, Index d = 1) : MatrixView(values, n, d, d, 1) {}

  // For a matrix of float64 or float32.
  double operator()(Index row, Index col = 0) const {
    const Index at = (row * row_stride) + (col * col_stride);
    return dtype == Dtype::float64 ? static_cast<const double*>(data)[at]
                                   : static_cast<const float*>(data)[at];
  }

  // False for a default-constructed view, which stands for an optional argument left out.
  [[nodiscard]] bool given() const { return data != nullptr || rows != 0 || cols != 0; }
};

enum class Missing : std::uint8_t {
  raise,  // a NaN or a null is an error
  drop    // a row with one is skipped, or predicted as NaN; an infinity is still an error
};

// The options that every call takes.
struct RunOptions {
  // The most threads to use, or 0 for default_threads(). Results do not depend on it.
  int threads = 0;
  // Called on the calling thread about 20 times a second, and once at the end with done == total.
  // Return false to stop the call with Cancelled. An exception that it throws propagates.
  std::function<bool(Index done, Index total)> progress;
};

// Predictions are X * coef + intercept, for each of one or more targets.
struct LinearModel {
  std::vector<double> coef;       // targets x features, one target after another
  std::vector<double> intercept;  // one for each target

  [[nodiscard]] Index targets() const { return static_cast<Index>(intercept.size()); }
  [[nodiscard]] Index features() const {
    return intercept.empty() ? 0 : static_cast<Index>(coef.size()) / targets();
  }
};

// A row for the start of an iterative algorithm, and one for each epoch or update after it.
struct History {
  LinearModel steps;  // the targets of the first row, then those of the second, and so on
  std::vector<double> in_sample_error;
  std::vector<Index> best;  // for pocket: the row that is in the pocket at each step
};

// The data or an option cannot be used. The message names the cause.
class LINREGC_API InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Gradient descent was given a learning rate at which it cannot converge.
class LINREGC_API DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The progress callback asked to stop.
class LINREGC_API Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled by the progress callback") {}
};

// The job would need more memory than the machine has. A failed allocation is a plain bad_alloc.
class LINREGC_API OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string whose copy cannot throw
};

// Such as "0.3.0".
LINREGC_API const char* version();

// "baseline", "avx2" or "avx512": the best that the CPU has, unless LINREGC_ISA names another.
LINREGC_API const char* instruction_set();

// The first that is set of: the thread limit, LINREGC_NUM_THREADS, OMP_NUM_THREADS, and the smaller
// of the CPU affinity and the cgroup quota.
LINREGC_API int default_threads();

// Sets the process's thread limit. 0, or the count that applies without a limit, clears it.
LINREGC_API void set_thread_limit(int threads);

}  // namespace linregc
