// Numbers of any type as float64.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

// `runs` runs of `count` elements. Element i of run r is at data[r * run_stride + place * stride],
// where place is index[i], or i if `index` is null.
struct Elements {
  const void* data;
  Dtype dtype;  // not bits
  Index count;
  Index stride;
  const Index* index = nullptr;
  Index runs = 1;
  Index run_stride = 0;
};

struct ConvertKernels {
  // Writes the nearest float64 to each, one run after another; with `low`, what that leaves out.
  void (*convert)(const Elements& from, bool low, double* out);
};

}  // namespace linregc::kernels
