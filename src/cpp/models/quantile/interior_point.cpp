#include "models/quantile/interior_point.hpp"

namespace linregc {
namespace {

// A row's variables, which stay positive, or a step in them. Its score lies between -cost_below and
// cost_above, and its residual is above - below.
struct RowVariables {
  double from_least;  // of the score
  double to_most;
  double above;
  double below;

  [[nodiscard]] double gap() const { return (from_least * below) + (to_most * above); }
};

class InteriorPoint {
 public:
  InteriorPoint(const WorkingRows& rows, std::vector<DD> start, std::vector<DD> outside, Job& job);

  // The duality gap, after these shares of the step in the scores and in the residuals.
  [[nodiscard]] double gap(double score_share = 0, double residual_share = 0) const;
  void iterate();

  std::vector<DD> coef;

 private:
  void find_step(const Cholesky& factor, double target_gap);
  [[nodiscard]] RowVariables moved(Index i, double score_share, double residual_share) const {
    return {at_[i].from_least + (score_share * step_[i].from_least),
            at_[i].to_most + (score_share * step_[i].to_most),
            at_[i].above + (residual_share * step_[i].above),
            at_[i].below + (residual_share * step_[i].below)};
  }

  const WorkingRows& rows_;
  std::vector<DD> outside_;
  Job& job_;
  std::vector<RowVariables> at_;
  std::vector<double> weights_;
  std::vector<RowVariables> step_;
  std::vector<DD> coef_step_;
  // The shares of the step that keep the variables positive.
  double score_share_ = 0;
  double residual_share_ = 0;
};

InteriorPoint::InteriorPoint(const WorkingRows& rows, std::vector<DD> start,
                             std::vector<DD> outside, Job& job)
    : coef(std::move(start)),
      rows_(rows),
      outside_(std::move(outside)),
      job_(job),
      weights_(rows.count()),
      step_(rows.count()) {
  constexpr double kMaxResidual = 1e3;  // times the median. Only the sign of an outlier matters.
  outside_.resize(coef.size());
  std::vector<DD> residuals;
  rows.multiply(coef, residuals, job);
  std::vector<double> sizes;
  for (Index i = 0; i < rows.count(); ++i) {
    residuals[i] = rows.perturbed_targets[i] - residuals[i];
    sizes.push_back(std::abs(residuals[i].hi));
  }
  const auto median = sizes.begin() + (length(sizes) / 2);
  std::nth_element(sizes.begin(), median, sizes.end());
  for (Index i = 0; i < rows.count(); ++i) {
    const double limit = kMaxResidual * *median;
    at_.push_back({rows.cost_below[i], rows.cost_above[i],
                   *median + std::clamp(residuals[i].hi, 0.0, limit),
                   *median + std::clamp(-residuals[i].hi, 0.0, limit)});
  }
}

double InteriorPoint::gap(double score_share, double residual_share) const {
  double sum = 0;
  for (Index i = 0; i < rows_.count(); ++i) sum += moved(i, score_share, residual_share).gap();
  return sum;
}

// Newton's step towards a gap that all rows share evenly. It corrects for the products of the step
// that it replaces.
void InteriorPoint::find_step(const Cholesky& factor, double target_gap) {
  constexpr double kShareToBoundary = 0.9995;
  const Index count = rows_.count();
  const double each = target_gap / real(2 * count);
  std::vector<DD> multipliers(count);
  for (Index i = 0; i < count; ++i) {
    const RowVariables& at = at_[i];
    RowVariables& step = step_[i];
    step.below = ((each - (step.from_least * step.below)) / at.from_least) - at.below;
    step.above = ((each - (step.to_most * step.above)) / at.to_most) - at.above;
    const double score = at.from_least - rows_.cost_below[i];
    multipliers[i] = DD{score + (weights_[i] * (step.below - step.above))};
  }
  const std::vector<DD> sums = rows_.sum_rows(multipliers, job_);
  std::vector<DD> solved;
  solved.reserve(factor.rank());
  for (const Index k : factor.basis) solved.push_back(sums[k] + outside_[k]);
  factor.solve(solved.data());
  coef_step_.assign(coef.size(), DD{});
  for (Index k = 0; k < factor.rank(); ++k) coef_step_[factor.basis[k]] = solved[k];

  std::vector<DD> moves;
  rows_.multiply(coef_step_, moves, job_);
  double score_fall = 0;
  double residual_fall = 0;
  for (Index i = 0; i < count; ++i) {
    const RowVariables& at = at_[i];
    RowVariables& step = step_[i];
    step.from_least = weights_[i] * (step.below - step.above - moves[i].hi);
    step.to_most = -step.from_least;
    step.below -= at.below * step.from_least / at.from_least;
    step.above -= at.above * step.to_most / at.to_most;
    score_fall =
        std::max({score_fall, -step.from_least / at.from_least, -step.to_most / at.to_most});
    residual_fall = std::max({residual_fall, -step.below / at.below, -step.above / at.above});
  }
  score_share_ = kShareToBoundary / std::max(score_fall, kShareToBoundary);
  residual_share_ = kShareToBoundary / std::max(residual_fall, kShareToBoundary);
}

void InteriorPoint::iterate() {
  for (Index i = 0; i < rows_.count(); ++i) {
    weights_[i] = 1 / ((at_[i].below / at_[i].from_least) + (at_[i].above / at_[i].to_most));
    step_[i] = {};
  }
  const SymmetricMatrix products = rows_.cross_products(weights_, job_);
  const Cholesky factor(products, RankTest::of(products, kFloat64RankTolerance), Precision::float64,
                        job_);
  find_step(factor, 0);
  const double now = gap();
  const double share_left = gap(score_share_, residual_share_) / now;
  find_step(factor, now * share_left * square(share_left));
  for (Index i = 0; i < rows_.count(); ++i) at_[i] = moved(i, score_share_, residual_share_);
  add_multiple(DD{residual_share_}, coef_step_.data(), length(coef), coef.data());
}

}  // namespace

std::vector<DD> interior_point(const WorkingRows& rows, const std::vector<DD>& start,
                               const std::vector<DD>& outside, Job& job) {
  constexpr double kGapLeft = 1e-9;  // of the first, by when the rows of the vertex stand out
  constexpr int kMaxIterations = 50;
  InteriorPoint method(rows, start, outside, job);
  const double first_gap = method.gap();
  for (int iterations = 0; iterations < kMaxIterations; ++iterations) {
    method.iterate();
    const double share_left = method.gap() / first_gap;
    if (share_left <= kGapLeft) return method.coef;
    if (!(share_left < 1 / kGapLeft)) break;  // as when the rows outside leave no minimum
  }
  return start;
}

}  // namespace linregc
