// Huber's loss and the check loss as families. Neither can separate, so they have no margins.
#include "likelihood/family.hpp"

namespace linregc {
namespace {

class RobustFamily : public Family {
 public:
  explicit RobustFamily(const RobustLoss& loss) : loss_(loss) {}

  [[nodiscard]] Movement movement(const Observations& /*rows*/, Index /*predictors*/,
                                  const Panel& /*moved*/) const final {
    return {};
  }
  [[nodiscard]] double doubt(const Observations& /*rows*/, Index /*predictors*/,
                             const Panel& /*moved*/) const final {
    return 0;
  }
  void write_curvature(const Observations& rows, Index /*predictor*/, double* out) const final {
    std::copy_n(rows.curvature.data(), rows.padded(), out);
  }

  // An outlier has no curvature. With a floor of 1 it takes that of iterative reweighting.
  void write_hessian_factor(const Observations& rows, Index /*predictor*/, const Wanted& wanted,
                            double* out) const final {
    std::copy_n(rows.curvature.data(), rows.count, out);
    for (Index i = 0; i < rows.count && wanted.floor > 0; ++i) {
      const double distance = std::abs(rows.y[i] - rows.predictor[0][i]);
      if (out[i] == 0 && distance > 0)
        out[i] = wanted.floor * std::abs(rows.residual[0][i]) / distance;
    }
  }

 protected:
  RobustLoss loss_;
};

// Half of s + s H(r / s), less epsilon |y|. That term is the same at every step, and would let one
// huge y hide every change in the loss.
class HuberFamily final : public RobustFamily {
 public:
  using RobustFamily::RobustFamily;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    const double epsilon = loss_.shape;
    const double scale = loss_.scale;
    const double per_scale = 1 / scale;
    const double outlier_share = loss_.kind == RobustLoss::Kind::huber ? 1 : 0;
    const double* predictor = rows.predictor[0];
    double* residual = rows.residual[0];
    std::array<double, kernels::kBlockRows> losses;
    std::array<double, kernels::kBlockRows> sizes;
    for (Index i = 0; i < rows.padded(); ++i) {
      const double y = rows.y[i];
      const double z = (y - predictor[i]) * per_scale;
      const double slope = std::max(-epsilon, std::min(z, epsilon));
      const double is_inlier = slope == z ? 1 : 0;
      const double of_y = (slope * y) - (epsilon * std::abs(y));
      losses[i] = of_y - (slope * predictor[i]) + ((1 - (slope * slope)) * scale / 2);
      sizes[i] = std::abs(of_y) + (epsilon * std::abs(predictor[i])) + scale;
      residual[i] = rows.weight[i] * slope * std::max(is_inlier, outlier_share);
      rows.curvature[i] = rows.weight[i] * is_inlier * per_scale;
    }
    rows.information = rows.curvature;
    kernels::ClassSums sums{};
    sums.loss = dot(rows.weight.data(), losses.data(), rows.count);
    sums.size = dot(rows.weight.data(), sizes.data(), rows.count);
    return sums;
  }
};

class QuantileFamily final : public RobustFamily {
 public:
  using RobustFamily::RobustFamily;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    const double q = loss_.shape;
    const double deviation = std::sqrt(q * (1 - q));
    const bool are_independent = loss_.kind == RobustLoss::Kind::quantile_of_independent_rows;
    for (Index i = 0; i < rows.padded(); ++i) {
      const double residual = rows.y[i] - rows.predictor[0][i];
      const double score = (residual > 0 ? q : 0) + (residual < 0 ? q - 1 : 0);
      const double density = residual == 0 ? loss_.usual_density : loss_.density_at(residual);
      rows.residual[0][i] = rows.weight[i] * (are_independent ? deviation : score);
      rows.curvature[i] = rows.weight[i] * density;
    }
    rows.information = rows.curvature;
    return {};
  }
};

}  // namespace

std::unique_ptr<const Family> Family::of(const RobustLoss& loss) {
  if (loss.is_huber()) return std::make_unique<HuberFamily>(loss);
  return std::make_unique<QuantileFamily>(loss);
}

}  // namespace linregc
