#include "models/robust/weighted_quantile.hpp"

namespace linregc {
namespace {

struct WeightedValue {
  double value;
  double weight;
};

// The values from `low` to `high`, and the weights of those below them, up to their end, and of all.
struct Bracket {
  Bracket(const std::vector<double>& values, const Design& weights, double low, double high) {
    std::array<double, kernels::kBlockRows> block;
    block.fill(1);
    for (Index row = 0; row < length(values); row += kernels::kBlockRows) {
      const Index count = std::min(kernels::kBlockRows, length(values) - row);
      if (weights.given()) weights.read_column(row, count, 0, block.data());
      std::array<WeightedValue, kernels::kBlockRows> kept;
      Index kept_count = 0;
      for (Index i = 0; i < count; ++i) {
        const double value = values[row + i];
        const Index is_below = value < low ? 1 : 0;
        const Index is_not_above = value <= high ? 1 : 0;
        total += block[i];
        below += real(is_below) * block[i];
        through += real(is_not_above) * block[i];
        kept[kept_count] = {value, block[i]};
        kept_count += is_not_above - is_below;
      }
      inside.insert(inside.end(), kept.begin(), kept.begin() + kept_count);
    }
  }

  std::vector<WeightedValue> inside;
  double below = 0;
  double through = 0;
  double total = 0;
};

// A sample narrows the search, and does not change its answer.
Bracket bracket_of(const std::vector<double>& values, const Design& weights, double q) {
  constexpr Index kSample = 4096;
  constexpr double kMargin = 0.03;  // four standard deviations of a quantile of that sample
  if (length(values) > 2 * kSample && q > kMargin && q < 1 - kMargin) {
    std::vector<double> sample(kSample);
    for (Index k = 0; k < kSample; ++k) sample[k] = values[k * length(values) / kSample];
    const auto at = [&](double share) {
      const auto place = sample.begin() + static_cast<Index>(share * kSample);
      std::nth_element(sample.begin(), place, sample.end());
      return *place;
    };
    Bracket narrow(values, weights, at(q - kMargin), at(q + kMargin));
    if (narrow.below < q * narrow.total && q * narrow.total <= narrow.through) return narrow;
  }
  return {values, weights, -kInfinity, kInfinity};
}

}  // namespace

double weighted_quantile(const std::vector<double>& values, const Design& weights, double q) {
  Bracket bracket = bracket_of(values, weights, q);
  // Weights that reach the share exactly must do so whatever their sum's rounding.
  constexpr double kSlack = 1e-12;
  double wanted = (q * bracket.total * (1 - kSlack)) - bracket.below;
  auto first = bracket.inside.begin();
  auto last = bracket.inside.end();
  while (last - first > 1) {
    const auto middle = first + ((last - first) / 2);
    std::nth_element(first, middle, last, [](const WeightedValue& a, const WeightedValue& b) {
      return a.value < b.value;
    });
    double before = 0;
    for (auto each = first; each != middle; ++each) before += each->weight;
    if (before >= wanted) {
      last = middle;
    } else {
      wanted -= before;
      first = middle;
    }
  }
  return first->value;
}

}  // namespace linregc
