// The families of generalised linear models, which have one predictor. Each loss is half the
// deviance, but for a term in y alone.
#include "kernels/log_link.hpp"
#include "likelihood/binomial_links.hpp"
#include "likelihood/family.hpp"

namespace linregc {
namespace {

// One row of weight 1.
struct RowTerms {
  double loss;
  double size;  // of the terms that cancel in the loss
  double residual;
  double curvature;
  double information;
  double complement;  // if y has an open side: how far the row is from certain
};

class GlmFamilyBase : public Family {
 public:
  explicit GlmFamilyBase(const Distribution& distribution) : distribution_(distribution) {}

  [[nodiscard]] double doubt(const Observations& rows, Index /*predictors*/,
                             const Panel& moved) const final {
    double sum = 0;
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] > 0)
        sum += rows.complement[i] *
               std::min(1.0, square(moved[0][i] * steepness(rows.predictor[0][i])));
    }
    return sum;
  }

  void write_curvature(const Observations& rows, Index /*predictor*/, double* out) const final {
    std::copy_n(rows.curvature.data(), rows.padded(), out);
  }

  void write_hessian_factor(const Observations& rows, Index /*predictor*/, const Wanted& wanted,
                            double* out) const final {
    const double* curvature =
        wanted.weighing == Weighing::expected ? rows.information.data() : rows.curvature.data();
    const double* residual = rows.residual[0];
    for (Index i = 0; i < rows.count; ++i)
      out[i] = rows.complement[i] < wanted.cutoff
                   ? 0
                   : std::max(curvature[i], wanted.floor * std::abs(residual[i]));
  }

 protected:
  // formula(i) gives the terms of row i.
  template <class Formula>
  kernels::ClassSums evaluate_by(Observations& rows, const Formula& formula) const {
    kernels::ClassSums sums{};
    double* const residual = rows.residual[0];
    for (Index i = 0; i < rows.padded(); ++i) {
      const double weight = rows.weight[i];
      const RowTerms terms = weight == 0 ? RowTerms{} : formula(i);
      sums.loss += weight * terms.loss;
      sums.size += weight * terms.size;
      residual[i] = weight * terms.residual;
      rows.curvature[i] = weight * terms.curvature;
      rows.information[i] = weight * terms.information;
      rows.complement[i] =
          distribution_.open_side(rows.y[i]) == 0 ? 1 : std::min(1.0, terms.complement);
    }
    return sums;
  }

  // Changes count in units in which 1 multiplies a curvature by about e.
  [[nodiscard]] virtual double steepness(double predictor) const = 0;

  Distribution distribution_;
};

// The mean is exp(predictor).
class LogLink : public GlmFamilyBase {
 public:
  using GlmFamilyBase::GlmFamilyBase;

  [[nodiscard]] Movement movement(const Observations& rows, Index /*predictors*/,
                                  const Panel& moved) const final {
    const kernels::MarginChanges found = kernel().margin_changes(block_of(rows), moved[0]);
    return {found.rise, found.fall, found.change * steepness(0), 0};
  }

 protected:
  static const kernels::LogLinkKernels& kernel() {
    return kernels::active<kernels::LogLinkKernels>();
  }
  static kernels::LogLinkRows block_of(const Observations& rows) {
    return {rows.padded(), rows.y.data(), rows.weight.data(), rows.predictor[0]};
  }
  [[nodiscard]] double steepness(double /*predictor*/) const final {
    return std::max(1.0, distribution_.power - 1);
  }
};

// The variance is a power of the mean m: Gaussian, Poisson, Tweedie and gamma.
class PowerVariance final : public LogLink {
 public:
  using LogLink::LogLink;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    // Outside the powers from 1 to 2, a curvature can be negative. It is held above this share of
    // the information, which slows Newton's method but does not move its end.
    const double least_share = distribution_.is_convex() ? 0 : 0.1;
    const double p = distribution_.power;
    return kernel().power_terms(
        block_of(rows), {p, least_share, std::pow(distribution_.typical_mean, 2 - p)},
        {rows.residual[0], rows.curvature.data(), rows.information.data(), rows.complement.data()});
  }
};

// The variance is m + m^2 / theta.
class NegativeBinomial final : public LogLink {
 public:
  using LogLink::LogLink;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    const double theta = distribution_.theta;
    std::array<double, kernels::kBlockRows> means;
    kernel().means(block_of(rows), means.data());
    return evaluate_by(rows, [&](Index i) {
      const double y = rows.y[i];
      const double mean = means[i];
      const double share = theta / (theta + mean);
      // Written so, nothing cancels when y is far above theta.
      const double log_of_rest =
          mean > theta ? std::log1p(theta / mean)
                       : std::log1p(mean / theta) + std::log(theta) - rows.predictor[0][i];
      const double loss = (y * log_of_rest) + (theta * std::log1p(mean / theta));
      return RowTerms{loss,
                      loss * (1 + std::abs(rows.predictor[0][i])),
                      (y - mean) * share,
                      mean * share * (y + theta) / (theta + mean),
                      mean * share,
                      mean / std::min(theta, distribution_.typical_mean)};
    });
  }
};

// y is a share of successes.
class BinomialShares final : public GlmFamilyBase {
 public:
  using GlmFamilyBase::GlmFamilyBase;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    return evaluate_by(rows, [&](Index i) {
      const double y = rows.y[i];
      const auto [success, failure] = binomial_losses(distribution_.link, rows.predictor[0][i]);
      const double loss = (y * success.loss) + ((1 - y) * failure.loss);
      return RowTerms{loss,
                      0,
                      (y * success.slope) - ((1 - y) * failure.slope),
                      (y * success.curvature) + ((1 - y) * failure.curvature),
                      success.slope * failure.slope,
                      loss};
    });
  }

  [[nodiscard]] Movement movement(const Observations& rows, Index /*predictors*/,
                                  const Panel& moved) const override {
    Movement found;
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] == 0) continue;
      const double side = distribution_.open_side(rows.y[i]);
      const double risen = side == 0 ? -std::abs(moved[0][i]) : side * moved[0][i];
      found.rise = std::max(found.rise, risen);
      found.fall = std::max(found.fall, -risen);
      const double least_margin = (side * rows.predictor[0][i]) - std::max(0.0, risen);
      if (!has_underflowed(side, least_margin))
        found.change = std::max(found.change, std::abs(risen) * steepness(rows.predictor[0][i]));
    }
    return found;
  }

 protected:
  [[nodiscard]] double steepness(double predictor) const override {
    constexpr double kMaxRate = 700;
    if (distribution_.link == Link::probit) return 1 + std::abs(predictor);
    return distribution_.link == Link::cloglog ? 1 + std::min(std::exp(predictor), kMaxRate) : 1;
  }

 private:
  // Whether a row with this margin on its open side has no loss left in float64.
  [[nodiscard]] bool has_underflowed(double side, double margin) const {
    if (distribution_.link == Link::probit) return margin > 37;
    return margin > (distribution_.link == Link::cloglog && side > 0 ? 6.5 : 700);
  }
};

}  // namespace

std::unique_ptr<const Family> Family::of(const Distribution& distribution) {
  if (distribution.is_binomial()) return std::make_unique<BinomialShares>(distribution);
  if (distribution.has_power_variance()) return std::make_unique<PowerVariance>(distribution);
  return std::make_unique<NegativeBinomial>(distribution);
}

}  // namespace linregc
