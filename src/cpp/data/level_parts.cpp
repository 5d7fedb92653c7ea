#include "data/level_parts.hpp"

namespace linregc {
namespace {

// A part must have so many numbers to add, or it would not repay its task.
constexpr Index kMinNumbersInPart = 65'536;
// Each part has its sums to clear and to add, which must cost less than its rows do.
constexpr Index kMinRowsForEachSum = 16;

// By the rows that are `step` apart.
LevelPart with_levels_met(const LevelPart& part, const std::int32_t* of_row, Index step) {
  std::int32_t low = of_row[part.first_row];
  std::int32_t high = low;
  for (Index row = part.first_row; row < part.end_row; row += step) {
    low = std::min(low, of_row[row]);
    high = std::max(high, of_row[row]);
  }
  return {part.first_row, part.end_row, low, Index{high} + 1};
}

std::vector<LevelPart> joined_in_pairs(const std::vector<LevelPart>& parts) {
  std::vector<LevelPart> joined;
  for (Index k = 0; k < length(parts); k += 2) {
    const LevelPart& a = parts[k];
    const LevelPart& b = parts[k + 1];
    joined.push_back({a.first_row, b.end_row, std::min(a.first_level, b.first_level),
                      std::max(a.end_level, b.end_level)});
  }
  return joined;
}

}  // namespace

Index total_levels(const std::vector<LevelPart>& parts) {
  Index total = 0;
  for (const LevelPart& part : parts) total += part.levels();
  return total;
}

std::vector<LevelPart> cut_by_levels(const std::int32_t* of_row, Index rows, Index levels,
                                     Index width, Job& job) {
  const Index most = std::min({kMaxLevelParts, rows, rows * width / kMinNumbersInPart});
  if (most < 2) return {{0, rows, 0, levels}};
  const Index count = Index{1} << safe_exponent(real(most));
  std::vector<LevelPart> parts(count);
  for (Index k = 0; k < count; ++k)
    parts[k] = {rows * k / count, rows * (k + 1) / count, 0, levels};
  const Index affordable = std::max(2 * levels, rows / kMinRowsForEachSum);
  if (total_levels(parts) <= affordable) return parts;

  job.parallel_for(of_row == nullptr ? 0 : count, real(rows), [&](Index k) {
    // A few rows show if the part meets most of the levels, and then it might as well have all.
    constexpr Index kSample = 16;
    const Index step = divide_up(parts[k].end_row - parts[k].first_row, kSample);
    if (2 * with_levels_met(parts[k], of_row, step).levels() <= levels)
      parts[k] = with_levels_met(parts[k], of_row, 1);
  });
  while (total_levels(parts) > affordable) parts = joined_in_pairs(parts);
  return parts;
}

}  // namespace linregc
