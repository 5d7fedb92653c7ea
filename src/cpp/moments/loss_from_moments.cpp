#include <numeric>

#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

// gradient = (X^T W X coef - X^T W y) / sum(w), on centred columns: O(d^2) a call. Taken from the
// moments in float64, a loss near its minimum would be all rounding error. So loss and gradient are
// found in double-double at an anchor, and only their change since then in float64; the anchor
// moves up whenever the loss has fallen, or the weights have moved, a long way.
class FromMoments final : public SquaredLoss {
 public:
  FromMoments(const Dataset& data, Job& job)
      : moments_(final_moments(data, job)), d_(data.X.cols()), anchors_(data.y.cols()), step_(d_) {
    const Moments& moments = moments_;
    const Index p = moments.columns();
    describe_rows(moments, p);
    rounded_ = Matrix<double>(d_, d_);
    const DD fraction = DD{1} / moments.weight;
    for (Index i = 0; i < p; ++i) {
      describe_column(i, moments, i);
      if (i < d_) {
        for (Index j = 0; j < d_; ++j) rounded_[i][j] = (moments.centred(i, j) * fraction).hi;
      }
      if (p > 256) job.checkpoint();
    }
  }

  double evaluate(Index target, const double* coef, double* gradient) override {
    Anchor& anchor = anchors_[target];
    if (anchor.uses_left-- > 0) {
      for (Index j = 0; j < d_; ++j) step_[j] = coef[j] - anchor.coef[j];
      curvature(step_.data(), gradient);
      double loss = anchor.loss;
      double terms = 0;
      for (Index j = 0; j < d_; ++j) {
        gradient[j] += anchor.gradient[j];
        loss += step_[j] * (gradient[j] + anchor.gradient[j]);
        terms += square(step_[j]) * rounded_[j][j];
      }
      if (loss >= kMinShareOfAnchor * anchor.loss && loss >= kMinShareOfTerms * terms) return loss;
    }
    anchor = anchor_at(target, coef);
    std::copy(anchor.gradient.begin(), anchor.gradient.end(), gradient);
    return anchor.loss;
  }

  void curvature(const double* v, double* out) override {
    for (Index i = 0; i < d_; ++i) {
      out[i] = d_ < 8 ? std::inner_product(v, v + d_, rounded_[i], 0.0) : dot(rounded_[i], v, d_);
    }
  }

  [[nodiscard]] const Moments* moments() const override { return &moments_; }

 private:
  // A float64 loss is the anchor's plus the step's terms. These bound how much of each may cancel,
  // and so how many of its 53 bits it loses: 10 and 20.
  static constexpr double kMinShareOfAnchor = 0x1p-10;
  static constexpr double kMinShareOfTerms = 0x1p-20;
  static constexpr int kUsesOfAnchor = 256;  // enough that renewing it is a small part of the time

  struct Anchor {
    int uses_left = 0;
    double loss = 0;
    std::vector<double> coef;
    std::vector<double> gradient;
  };

  Anchor anchor_at(Index target, const double* coef) const {
    Anchor anchor{kUsesOfAnchor, 0, {coef, coef + d_}, std::vector<double>(d_)};
    std::vector<DD> residual(d_ + 1);
    for (Index j = 0; j < d_; ++j) residual[j] = {coef[j]};
    residual[d_] = {-1};
    const std::vector<DD> products = moments_.times(residual, true, d_ + target);
    for (Index j = 0; j < d_; ++j) anchor.gradient[j] = (products[j] / moments_.weight).hi;
    anchor.loss = std::max((dot(residual, products) / moments_.weight).hi, 0.0);
    return anchor;
  }

  Moments moments_;
  Index d_;
  Matrix<double> rounded_;  // the features' mean products
  std::vector<Anchor> anchors_;
  std::vector<double> step_;
};

}  // namespace

std::unique_ptr<SquaredLoss> SquaredLoss::from_moments(const Dataset& data, Job& job) {
  return std::make_unique<FromMoments>(data, job);
}

}  // namespace linregc
