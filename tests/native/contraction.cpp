#include "contraction.hpp"

#include "kernels/simd.hpp"

namespace linregc::kernels {
namespace {

double in_scalars(double a, double b, double c) { return (a * b) + c; }

double in_vectors(double a, double b, double c) {
  return sum_lanes((splat(a) * splat(b)) + splat(c));
}

constexpr ContractionKernels kTable{in_scalars, in_vectors};

}  // namespace

template <>
const ContractionKernels& table_for<ContractionKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
