#include "equations/rounded_constants.hpp"

#include <optional>

#include "data/rounding.hpp"
#include "equations/chance.hpp"
#include "equations/needed_columns.hpp"

namespace linregc {
namespace {

bool varies_within_rounding(const Moments& moments, Index j) {
  return deviates_only_by_rounding(moments.deviation(j), moments.mean(j).hi, moments.epsilon[j]);
}

// Whole numbers were never rounded, and the moments may not have been told which columns hold them.
// Two that differ give a sum of squares of at least 1/2, or somewhat less if one's row is light.
bool may_be_whole(const Moments& moments, Index j) {
  constexpr double kLeastSquares = 0.01;
  const double mean = moments.scaling.to_caller(moments.mean(j).hi, j);
  const double deviation = moments.scaling.to_caller(moments.deviation(j), j);
  return is_exact_whole(std::round(mean), moments.epsilon[j]) &&
         square(deviation) * real(moments.rows) >= kLeastSquares;
}

// A row that far outweighs the rest makes every column look constant.
bool has_dominant_row(const Moments& moments) {
  constexpr double kMaxRatio = 1e6;  // of the weights' mean to their geometric mean
  if (moments.log_weights >= Moments::kUnknown) return false;
  const double rows = real(moments.rows);
  const double log_mean =
      std::log(moments.weight.hi / rows) + (std::log(2.0) * moments.scaling.weight_exponent);
  return log_mean - (moments.log_weights / rows) > std::log(kMaxRatio);
}

// No target needs a column that varies too little for float64 coefficients to make use of.
bool may_be_needed(const Moments& moments, Index j) {
  return moments.deviation(j) > kEpsilon / 2 * std::abs(moments.mean(j).hi);
}

// This test works even where the other features leave no degrees of freedom.
bool explains_a_target_alone(const Moments& moments, Index j) {
  const double log_targets = std::log(real(moments.targets()));
  for (Index y = moments.features; y < moments.columns(); ++y) {
    const double gain = square(moments.product(y, j, true).hi) / moments.centred_squares(j);
    const double rss = std::max(0.0, moments.centred_squares(y) - gain);
    if (exceeds_chance(gain, 1, rss, moments.rows - 2, log_targets)) return true;
  }
  return false;
}

// What least squares would keep, of the features that only their rounding tells apart.
std::vector<Index> needed_beside_the_others(const Moments& moments, Job& job) {
  RankTest test;
  test.tolerance = std::max(test.tolerance, moments.resolution());
  for (Index j = 0; j < moments.features; ++j) {
    test.norm.push_back(std::sqrt(std::max(0.0, moments.centred_squares(j))));
    test.rounding.push_back(moments.rounding(j));
  }
  const Factorisation factor(moments, true, test, Precision::double_double, job);
  return needed_columns(moments, true, factor, job);
}

}  // namespace

bool may_have_rounded_constants(const Moments& moments) {
  for (Index j = 0; j < moments.features; ++j) {
    if (varies_within_rounding(moments, j)) return true;
  }
  return false;
}

std::vector<Index> rounded_constants_of(const Moments& moments, Job& job) {
  std::vector<Index> constants;
  std::optional<std::vector<Index>> needed;  // it takes a factor, so it waits until it is asked for
  for (Index j = 0; j < moments.features; ++j) {
    if (!varies_within_rounding(moments, j)) continue;
    if (may_be_whole(moments, j) || has_dominant_row(moments)) continue;
    if (may_be_needed(moments, j)) {
      if (explains_a_target_alone(moments, j)) continue;
      if (!needed) needed = needed_beside_the_others(moments, job);
      if (std::count(needed->begin(), needed->end(), j) > 0) continue;
    }
    constants.push_back(j);
  }
  return constants;
}

}  // namespace linregc
