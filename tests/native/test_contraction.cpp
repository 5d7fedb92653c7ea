// Double-double arithmetic, and PLA's equal decisions on every CPU, need a compiler that does not
// contract a * b + c into a fused multiply-add.
#include "check.h"
#include "contraction.hpp"
#include "linregc/common.hpp"

namespace {

// The product is 1 - 2^-60, which rounds to 1. A fused multiply-add would keep the difference.
void a_product_is_rounded_before_it_is_added(double (*multiply_and_add)(double, double, double)) {
  CHECK(multiply_and_add(1 + 0x1p-30, 1 - 0x1p-30, -1) == 0);
}

}  // namespace

int main() try {
  const auto& kernels = linregc::kernels::active<linregc::kernels::ContractionKernels>();
  a_product_is_rounded_before_it_is_added(kernels.in_scalars);
  a_product_is_rounded_before_it_is_added(kernels.in_vectors);
  return report_checks();
} catch (const linregc::InputError& lacking) {
  printf("%s\n", lacking.what());
  return 77;
}
