// a * b + c, compiled as a kernel is: once for each instruction set.
#pragma once

#include "kernels/dispatch.hpp"

namespace linregc::kernels {

struct ContractionKernels {
  double (*in_scalars)(double a, double b, double c);
  double (*in_vectors)(double a, double b, double c);
};

}  // namespace linregc::kernels
