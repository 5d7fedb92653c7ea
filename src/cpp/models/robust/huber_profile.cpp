#include "models/robust/huber_profile.hpp"

#include "kernels/huber.hpp"
#include "likelihood/observations.hpp"
#include "likelihood/pass.hpp"

namespace linregc {

using kernels::kBlockRows;

HuberProfile::HuberProfile(const Dataset& data, double epsilon, Job& job)
    : data_(data), epsilon_(epsilon), job_(job), parts_(data.rows(), 32) {
  reserve_large(residuals, data.rows());
  residuals.resize(data.rows());
}

PassSums HuberProfile::pass(PassRequest request) {
  move_to(request);
  request.robust = {RobustLoss::Kind::huber, epsilon_, scale};
  return sum_rows(data_, request, job_);
}

Parameters HuberProfile::descent_of_inliers(PassRequest request) const {
  request.robust = {RobustLoss::Kind::huber_inliers, epsilon_, scale};
  return sum_rows(data_, request, job_).descent;
}

void HuberProfile::move_to(const PassRequest& request) {
  const LinearPredictors predictors(data_, request.scaling, request.coef);
  job_.parallel_for(parts_.count(), data_.X.entries() + real(data_.rows()), [&](Index part) {
    const auto write_predictors = predictors.make_writer();
    Observations rows(1, false);
    parts_.for_each_block(part, job_, [&](Index row, Index count) {
      read_outcomes(data_, request, row, count, rows);
      write_predictors(row, rows);
      for (Index i = 0; i < count; ++i) residuals[row + i] = rows.y[i] - rows.predictor[0][i];
    });
  });

  // The best scale has inlier_squares = spare_weight * scale^2. The difference of the two sides is
  // concave and piecewise linear in scale^2, so Newton's method falls to its root, and ends.
  constexpr int kMaxSteps = 1000;  // a guard: a scale that starts too low grows 4 times a step
  scale = std::max(scale, least_scale);
  for (int step = 0; step < kMaxSteps; ++step) {
    split_rows(request.scaling.weight_exponent);
    const double root = spare_weight > 0 ? std::sqrt(inlier_squares / spare_weight) : 4 * scale;
    const double next = std::max(root, least_scale);
    if (std::abs(next - scale) <= kLossAccuracy * scale) return;
    scale = next;
  }
}

void HuberProfile::split_rows(int weight_exponent) {
  const double limit = epsilon_ * scale;
  const double outlier_share = 1 - square(epsilon_);
  const double weight_scale = times_two_to(1.0, -weight_exponent);
  const auto split = kernels::active<kernels::HuberKernels>().split;
  Matrix<DD> sums(parts_.count(), 2);
  job_.parallel_for(parts_.count(), real(data_.rows()), [&](Index part) {
    std::array<double, kBlockRows> weights;
    parts_.for_each_block(part, job_, [&](Index row, Index count) {
      data_.read_weights(row, count, weights.data());
      const kernels::InlierSums found =
          split(&residuals[row], weights.data(), count, limit, weight_scale);
      sums[part][0] += DD{found.inlier_squares};
      sums[part][1] += DD{found.inlier_weight + (outlier_share * found.outlier_weight)};
    });
  });
  for (Index part = 1; part < parts_.count(); ++part) add_multiple(DD{1}, sums[part], 2, sums[0]);
  inlier_squares = sums[0][0].hi;
  spare_weight = sums[0][1].hi;
}

}  // namespace linregc
