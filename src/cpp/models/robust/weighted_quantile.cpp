#include "models/robust/weighted_quantile.hpp"

#include "data/each_row.hpp"

namespace linregc {
namespace {

struct WeightedValue {
  double value;
  double weight;
};

// The values from `low` to `high`, and the weights of those below them, up to their end, and of
// all.
struct Bracket {
  std::vector<WeightedValue> inside;
  double below = 0;
  double through = 0;
  double total = 0;
};

Bracket bracket_between(const std::vector<double>& values, const Design& weights, double low,
                        double high, Job& job) {
  const RowParts parts(length(values), kPartsForLightWork);
  std::vector<Bracket> found(parts.count());
  for_each_block_of(parts, length(values), job, [&](Index part, Index row, Index count) {
    std::array<double, kernels::kBlockRows> block;
    block.fill(1);
    if (weights.given()) weights.read_column(row, count, 0, block.data());
    std::array<WeightedValue, kernels::kBlockRows> kept;
    Index kept_count = 0;
    Bracket own = std::move(found[part]);  // so that its sums stay in registers
    for (Index i = 0; i < count; ++i) {
      const double value = values[row + i];
      const Index is_below = value < low ? 1 : 0;
      const Index is_not_above = value <= high ? 1 : 0;
      own.total += block[i];
      own.below += real(is_below) * block[i];
      own.through += real(is_not_above) * block[i];
      kept[kept_count] = {value, block[i]};
      kept_count += is_not_above - is_below;
    }
    own.inside.insert(own.inside.end(), kept.begin(), kept.begin() + kept_count);
    found[part] = std::move(own);
  });
  Bracket all;
  for (const Bracket& part : found) {
    all.inside.insert(all.inside.end(), part.inside.begin(), part.inside.end());
    all.below += part.below;
    all.through += part.through;
    all.total += part.total;
  }
  return all;
}

// A sample narrows the search, and does not change its answer.
Bracket bracket_of(const std::vector<double>& values, const Design& weights, double q, Job& job) {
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
    Bracket narrow = bracket_between(values, weights, at(q - kMargin), at(q + kMargin), job);
    if (narrow.below < q * narrow.total && q * narrow.total <= narrow.through) return narrow;
  }
  return bracket_between(values, weights, -kInfinity, kInfinity, job);
}

}  // namespace

double weighted_quantile(const std::vector<double>& values, const Design& weights, double q,
                         Job& job) {
  Bracket bracket = bracket_of(values, weights, q, job);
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
