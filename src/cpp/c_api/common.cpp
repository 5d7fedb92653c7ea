// The C API's matrices, version and threads.
#include "c_api/translate.hpp"

using namespace linregc;
using namespace linregc::c_api;

linregc_matrix linregc_doubles(const double* data, int64_t rows, int64_t cols) {
  return {data, LINREGC_FLOAT64, rows, cols, cols, 1};
}

linregc_matrix linregc_floats(const float* data, int64_t rows, int64_t cols) {
  return {data, LINREGC_FLOAT32, rows, cols, cols, 1};
}

void linregc_run_init(linregc_run_options* options, size_t size) { initialise(options, size, {}); }

const char* linregc_version() { return version(); }

linregc_status linregc_instruction_set(const char** name, linregc_message* message) {
  return guarded(message, [&] { *required("name", name) = instruction_set(); });
}

linregc_status linregc_default_threads(int* threads, linregc_message* message) {
  return guarded(message, [&] { *required("threads", threads) = default_threads(); });
}

linregc_status linregc_set_thread_limit(int threads, linregc_message* message) {
  return guarded(message, [&] { set_thread_limit(threads); });
}
