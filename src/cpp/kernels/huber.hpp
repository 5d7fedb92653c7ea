// The sums from which Huber's regression finds its scale.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

struct InlierSums {
  double inlier_squares;  // weighted
  double inlier_weight;
  double outlier_weight;
};

struct HuberKernels {
  // An inlier has a residual of at most `limit` in size. Each weight is first times `weight_scale`.
  InlierSums (*split)(const double* residuals, const double* weights, Index count, double limit,
                      double weight_scale);
};

}  // namespace linregc::kernels
