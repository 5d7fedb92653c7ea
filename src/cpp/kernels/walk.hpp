// PLA on float64 rows, one after another, for where mistakes come close together.
#pragma once

#include <cstdint>

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

// How many values past the end of a row a walk may read. It does not use them.
constexpr Index kWalkOverrun = 8;

// Rows whose columns lie side by side.
struct PlainRows {
  const double* data;
  Index stride;
  Index count;
  Index cols;
};

struct Walked {
  Index rows;  // that were passed, or updated on
  Index updates;
};

struct WalkKernels {
  // Adds sign * [row, constant] to the weights at each mistake, and lists those rows in `updated`.
  // It stops after `max_updates` updates, or before a row whose verdict could depend on the order
  // in which its products are summed. The weights are padded with zeros to a multiple of 8.
  Walked (*walk)(const PlainRows& rows, const std::int8_t* signs, double constant,
                 Index max_updates, double* weights, Index* updated);

  // Writes (x * scale - mean) / deviation, row after row. `out` may be the rows themselves.
  void (*standardise)(const PlainRows& rows, const double* scale, const double* mean,
                      const double* deviation, double* out, Index out_stride);

  // Writes a panel's rows, padded to an even number of them and to a multiple of four columns.
  void (*unpack)(const double* panel, Index count, Index cols, double* out, Index out_stride);
};

}  // namespace linregc::kernels
