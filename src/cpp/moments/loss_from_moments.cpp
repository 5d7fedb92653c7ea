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
  FromMoments(Moments sums, Job& job)
      : moments_(std::move(sums)), d_(moments_.features), anchors_(moments_.targets()), step_(d_) {
    const Moments& moments = moments_;
    describe_rows(moments, moments.columns());
    for (Index i = 0; i < moments.columns(); ++i) describe_column(i, moments, i);
    const LevelRange& range = moments.levels.range;
    const Index others = d_ - range.count;
    rounded_ = Matrix<double>(others, others);
    diagonal_.resize(d_);
    const DD fraction = DD{1} / moments.weight;
    for (Index i = 0; i < others; ++i) {
      for (Index j = 0; j < others; ++j) rounded_[i][j] = (moments.centred(i, j) * fraction).hi;
      diagonal_[range.column_at(i)] = rounded_[i][i];
      if (others > 256) job.checkpoint();
    }
    for (Index level = 0; level < range.count; ++level) {
      diagonal_[range.first + level] = (moments.levels.squares[level] * fraction).hi;
      level_means_.push_back(centre[range.first + level].hi);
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
        terms += square(step_[j]) * diagonal_[j];
      }
      if (loss >= kMinShareOfAnchor * anchor.loss && loss >= kMinShareOfTerms * terms) return loss;
    }
    anchor = anchor_at(target, coef);
    std::copy(anchor.gradient.begin(), anchor.gradient.end(), gradient);
    return anchor.loss;
  }

  void curvature(const double* v, double* out) override {
    if (moments_.has_levels()) {
      curvature_beside_levels(v, out);
      return;
    }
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

  // The levels' products are about 0 and the origins, so the means come off afterwards.
  void curvature_beside_levels(const double* v, double* out) const {
    const auto& sparse = kernels::active<kernels::SparseKernels>();
    const LevelRange& range = moments_.levels.range;
    const Index others = d_ - range.count;
    const double* const by_level = v + range.first;
    const double mean_of_levels = dot(level_means_.data(), by_level, range.count);
    std::vector<double> by_place(moments_.centred.rows());
    for (Index place = 0; place < others; ++place) by_place[place] = v[range.column_at(place)];

    std::vector<double> from_levels(by_place.size());
    sparse.add_transposed(moments_.levels.rounded(), by_level, from_levels.data());
    double mean = mean_of_levels;
    for (Index place = 0; place < others; ++place) {
      const double from_origin = moments_.from_origin(place, true).hi;
      mean += from_origin * by_place[place];
      out[range.column_at(place)] = dot(rounded_[place], by_place.data(), others) +
                                    (from_levels[place] / weight) - (from_origin * mean_of_levels);
    }

    double* const of_levels = out + range.first;
    std::fill_n(of_levels, range.count, 0.0);
    sparse.multiply(moments_.levels.rounded(), by_place.data(), of_levels);
    for (Index level = 0; level < range.count; ++level) {
      of_levels[level] = (of_levels[level] / weight) - (level_means_[level] * mean) +
                         (diagonal_[range.first + level] * by_level[level]);
    }
  }

  Moments moments_;
  Index d_;
  Matrix<double> rounded_;        // the mean products of the features that are not levels
  std::vector<double> diagonal_;  // each feature's mean square; a level's is about 0
  std::vector<double> level_means_;
  std::vector<Anchor> anchors_;
  std::vector<double> step_;
};

}  // namespace

std::unique_ptr<SquaredLoss> SquaredLoss::from_moments(Moments moments, Job& job) {
  return std::make_unique<FromMoments>(std::move(moments), job);
}

}  // namespace linregc
