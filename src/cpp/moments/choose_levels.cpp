#include "moments/choose_levels.hpp"

#include <numeric>

#include "data/large_factor.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// A level is read about 0, so its centred squares cancel. This ratio costs 6 of the 32 digits.
constexpr double kMaxLevelCancellation = 1e6;

std::vector<Index> first_columns(Index count) {
  std::vector<Index> columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

// Whether the sum of its squares equals its sum, as for zeros and ones.
bool is_dummy(const Moments& moments, Index col) {
  const DD squares = moments.product(col, col, false);
  const DD sum = times_two_to(moments.weight * moments.mean(col), -moments.scaling.exponent[col]);
  return std::abs((squares - sum).hi) <= moments.error * squares.hi;
}

bool loses_digits_as_level(const Moments& moments, Index col) {
  return is_far_from_zero(moments, col) && !is_dummy(moments, col);
}

// A column of numbers joins a run when the dummies beside it are all 0, as in a short chunk. This
// gives the longest part of the run without such a column. If the rest is too long for dense
// products, the column can only be a level that fills this chunk, and the run stays whole.
template <class LosesDigits>
LevelRange part_that_keeps_digits(const LevelRange& run, const LosesDigits& loses_digits) {
  LevelRange longest;
  Index first = run.first;
  for (Index col = run.first; col < run.first + run.count; ++col) {
    if (loses_digits(col)) first = col + 1;
    if (col + 1 - first > longest.count) longest = {first, col + 1 - first};
  }
  return run.count - longest.count > switches::sparse_cross_products.limit() ? run : longest;
}

// Which of a list of features cannot be in one run of levels.
class Overlaps {
 public:
  explicit Overlaps(const std::vector<Index>& features)
      : features_(features), before_(features.size(), -1), loses_digits_(features.size()) {}

  void add(const Moments& moments) {
    std::vector<Index> position(moments.columns(), -1);  // in the list
    std::vector<Index> others;  // the listed features that are neither levels nor all 0
    for (Index i = 0; i < length(features_); ++i) {
      const Index col = features_[i];
      if (col < 0) continue;
      if (position[col] >= 0) {
        before_[i] = i;  // it is listed twice
        continue;
      }
      position[col] = i;
      if (loses_digits_as_level(moments, col)) loses_digits_[i] = true;
      if (moments.levels.range.contains(col) || moments.uncentred_norm(col) == 0) continue;
      const auto overlaps = [&](Index other) { return !moments.has_zero_product(col, other); };
      const auto nearest = std::find_if(others.rbegin(), others.rend(), overlaps);
      if (nearest != others.rend()) add_pair(i, position[*nearest]);
      others.push_back(col);
    }
    if (moments.has_levels()) add_levels(moments, position);
  }

  [[nodiscard]] LevelRange longest_run() const {
    LevelRange longest;
    Index first = 0;
    for (Index i = 0; i < length(before_); ++i) {
      first = std::max(first, before_[i] + 1);
      if (i + 1 - first > longest.count) longest = {first, i + 1 - first};
    }
    if (!switches::levels_without_elimination.is_exceeded_by(longest.count)) return {};
    return part_that_keeps_digits(longest, [&](Index i) { return loses_digits_[i]; });
  }

 private:
  void add_pair(Index i, Index j) {
    Index& nearest = before_[std::max(i, j)];
    nearest = std::max(nearest, std::min(i, j));
  }

  // A level's product with a column whose origin is 0 is either stored or 0.
  void add_levels(const Moments& moments, const std::vector<Index>& position) {
    const LevelProducts& levels = moments.levels;
    std::vector<Index> shifted;
    for (Index place = 0; place < length(levels.origin); ++place) {
      if (levels.origin[place] != 0) shifted.push_back(place);
    }
    for (Index level = 0; level < levels.range.count; ++level) {
      const Index col = levels.range.first + level;
      if (position[col] < 0) continue;
      const auto check = [&](Index place) {
        const Index other = levels.range.column_at(place);
        if (position[other] >= 0 && !moments.has_zero_product(col, other))
          add_pair(position[col], position[other]);
      };
      for (Index at = levels.starts[level]; at < levels.starts[level + 1]; ++at)
        check(levels.places[at]);
      for (const Index place : shifted) check(place);
    }
  }

  const std::vector<Index>& features_;
  std::vector<Index> before_;  // for each, the nearest earlier one that it overlaps, or -1
  std::vector<bool> loses_digits_;
};

}  // namespace

bool is_far_from_zero(const Moments& moments, Index col) {
  const double of_mean = moments.weight.hi * square(moments.mean(col).hi);
  return of_mean > kMaxLevelCancellation * std::max(0.0, moments.centred_squares(col));
}

Moments moments_of_chunk(Dataset data, Job& job) {
  if (data.rows() == 0) return {};
  data.levels = find_levels(data.X, job);
  Moments moments = final_moments(data, job);
  if (moments.rows == 0) return moments;
  const LevelRange trimmed = part_that_keeps_digits(
      data.levels, [&](Index col) { return loses_digits_as_level(moments, col); });
  if (trimmed.count == data.levels.count) return moments;
  data.levels = trimmed;
  return final_moments(data, job);
}

LevelRange levels_among(const Moments& from, const std::vector<Index>& features) {
  if (!from.has_levels() && length(features) <= from.features) return {};
  Overlaps overlaps(features);
  overlaps.add(from);
  return overlaps.longest_run();
}

Moments with_levels(const Moments& from, const LevelRange& levels) {
  const LevelRange& own = from.levels.range;
  if (own.first == levels.first && own.count == levels.count) return from;
  return rearranged(from, from.features, first_columns(from.columns()), levels);
}

Moments merge_with_any_levels(const Moments& a, const Moments& b) {
  const LevelRange& own = a.levels.range;
  if (own.first == b.levels.range.first && own.count == b.levels.range.count) return merge(a, b);
  const std::vector<Index> features = first_columns(a.features);
  Overlaps overlaps(features);
  overlaps.add(a);
  overlaps.add(b);
  const LevelRange levels = overlaps.longest_run();
  return merge(with_levels(a, levels), with_levels(b, levels));
}

}  // namespace linregc
