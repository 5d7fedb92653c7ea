// The families of generalised linear models, which have one predictor. Each loss is half the
// deviance, but for a term in y alone.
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

// A family gives `formula`, which returns RowTerms for y, the predictor and its exponential.
class GlmFamilyBase : public Family {
 public:
  explicit GlmFamilyBase(const Distribution& distribution) : distribution_(distribution) {}

  // Changes count in units in which 1 multiplies a curvature by about e.
  [[nodiscard]] Movement movement(const Observations& rows, Index /*predictors*/,
                                  const Panel& moved) const final {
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

  using Column = std::array<double, kernels::kBlockRows>;
  static void write_powers(const Observations& rows, double power, Column& out) {
    kernels::active<kernels::SoftmaxKernels>().exponentials(rows.predictor[0], power, rows.padded(),
                                                            out.data());
  }

  Distribution distribution_;

 private:
  [[nodiscard]] double steepness(double predictor) const {
    constexpr double kMaxRate = 700;
    if (distribution_.link == Link::probit) return 1 + std::abs(predictor);
    if (distribution_.link == Link::cloglog) return 1 + std::min(std::exp(predictor), kMaxRate);
    return std::max(1.0, distribution_.power - 1);
  }
  // Whether a row with this margin on its open side has no loss left in float64.
  [[nodiscard]] bool has_underflowed(double side, double margin) const {
    if (distribution_.link == Link::probit) return margin > 37;
    return margin > (distribution_.link == Link::cloglog && side > 0 ? 6.5 : 700);
  }
};

// The mean m = exp(predictor), and a variance of m^p: Gaussian, Poisson, Tweedie and gamma.
//   residual = (y - m) m^(1 - p),  information = m^(2 - p).
class PowerVariance final : public GlmFamilyBase {
 public:
  using GlmFamilyBase::GlmFamilyBase;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    // Outside the powers from 1 to 2, a curvature can be negative. It is held above this share of
    // the information, which slows Newton's method but does not move its end.
    const double least_share = distribution_.is_convex() ? 0 : 0.1;
    const double p = distribution_.power;
    const double per_typical = std::pow(distribution_.typical_mean, p - 2);
    const double per_y_term = p == 1 ? 0 : 1 / (1 - p);
    const double per_mean_term = p == 2 ? 0 : 1 / (2 - p);
    Column of_y;
    Column of_mean;
    if (p != 1) write_powers(rows, 1 - p, of_y);
    if (p != 2) write_powers(rows, 2 - p, of_mean);
    const double* predictor = rows.predictor[0];
    return evaluate_by(rows, [&](Index i) {
      const double y = rows.y[i];
      const double with_y = p == 1 || y == 0 ? y : y * of_y[i];
      const double information = p == 2 ? 1 : of_mean[i];
      const double gain = with_y * (p == 1 ? predictor[i] : per_y_term);
      const double cost = p == 2 ? predictor[i] : information * per_mean_term;
      const double curvature = ((p - 1) * with_y) + ((2 - p) * information);
      const double size = (std::abs(gain) + std::abs(cost)) +
                          (std::abs(with_y - information) * std::abs(predictor[i]));
      return RowTerms{cost - gain,          size,
                      with_y - information, std::max(curvature, least_share * information),
                      information,          (information - with_y) * per_typical};
    });
  }
};

// The same mean, and a variance of m + m^2 / theta.
class NegativeBinomial final : public GlmFamilyBase {
 public:
  using GlmFamilyBase::GlmFamilyBase;

  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    const double theta = distribution_.theta;
    Column means;
    write_powers(rows, 1, means);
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
};

}  // namespace

std::unique_ptr<const Family> Family::of(const Distribution& distribution) {
  if (distribution.is_binomial()) return std::make_unique<BinomialShares>(distribution);
  if (distribution.has_power_variance()) return std::make_unique<PowerVariance>(distribution);
  return std::make_unique<NegativeBinomial>(distribution);
}

}  // namespace linregc
