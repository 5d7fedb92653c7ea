#include "kernels/huber.hpp"

#include "kernels/simd.hpp"

namespace linregc::kernels {
namespace {

InlierSums split(const double* residuals, const double* weights, Index count, double limit,
                 double weight_scale) {
  Vec squares{};
  Vec inlier_weight{};
  Vec outlier_weight{};
  const auto add = [&](Vec residual, Vec weight) {
    const Vec scaled = weight * weight_scale;
    const Vec size = select(residual < Vec{}, -residual, residual);
    const Mask is_outlier = splat(limit) < size;
    const Vec inside = select(is_outlier, Vec{}, size);
    squares = mul_add(scaled * inside, inside, squares);
    inlier_weight += select(is_outlier, Vec{}, scaled);
    outlier_weight += select(is_outlier, scaled, Vec{});
  };
  Index row = 0;
  for (; row + kLanes <= count; row += kLanes) add(load(residuals + row), load(weights + row));
  Vec last_residuals{};
  Vec last_weights{};
  for (int lane = 0; row + lane < count; ++lane) {
    last_residuals[lane] = residuals[row + lane];
    last_weights[lane] = weights[row + lane];
  }
  add(last_residuals, last_weights);
  return {sum_lanes(squares), sum_lanes(inlier_weight), sum_lanes(outlier_weight)};
}

constexpr HuberKernels kTable{split};

}  // namespace

template <>
const HuberKernels& table_for<HuberKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
