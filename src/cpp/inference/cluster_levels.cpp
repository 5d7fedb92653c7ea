#include "inference/cluster_levels.hpp"

namespace linregc {

void ClusterLevels::add(const ClusterRows& rows) {
  leverage += rows.leverage();
  const MatrixView values = rows.with_residuals();
  for (Index i = 0; i < rows.count(); ++i) {
    const OwnValue own = rows.own()[i];
    if (own.level < 0) continue;
    std::int32_t& slot = slot_[own.level];
    if (slot < 0) {
      slot = static_cast<std::int32_t>(levels_.size());
      levels_.push_back(own.level);
      remaining_.push_back(1);
      sums_.resize(sums_.size() + width_);
    }
    remaining_[slot] -= square(own.value);
    for (Index k = 0; k < width_; ++k) sums_[(slot * width_) + k] += own.value * values(i, k);
  }
}

void ClusterLevels::read(ClusterRows& rows) {
  width_ = rows.size() + 1;
  leverage = 0;
  smallest_share = 1;
  lost.clear();
  levels_.clear();
  remaining_.clear();
  sums_.clear();
  do add(rows);
  while (rows.read_more());
  rows.restart();
  for (Index slot = 0; slot < length(levels_); ++slot) {
    slot_[levels_[slot]] = -1;
    if (remaining_[slot] <= lost_share_) {
      lost.push_back(levels_[slot]);
      remaining_[slot] = 0;
      continue;
    }
    smallest_share = std::min(smallest_share, remaining_[slot]);
    leverage += dot(sums_at(slot), sums_at(slot), width_ - 1) / remaining_[slot];
  }
}

void ClusterLevels::subtract_from(SymmetricMatrix& remaining) const {
  std::vector<DD> sums(width_);
  for (Index slot = 0; slot < length(levels_); ++slot) {
    if (remaining_[slot] == 0) continue;
    for (Index k = 0; k < width_; ++k) sums[k] = {sums_at(slot)[k]};
    for (Index k = 0; k < width_; ++k)
      remaining.add_to_row(k, DD{-sums[k].hi / remaining_[slot]}, sums.data());
  }
}

std::vector<OwnValue> ClusterLevels::along_with(const std::vector<double>& move,
                                                bool is_direction) const {
  std::vector<OwnValue> moves;
  for (Index slot = 0; slot < length(levels_); ++slot) {
    if (remaining_[slot] == 0) continue;
    const double score = is_direction ? 0 : sums_at(slot)[width_ - 1];
    moves.push_back(
        {levels_[slot], (score + dot(sums_at(slot), move.data(), width_ - 1)) / remaining_[slot]});
  }
  return moves;
}

}  // namespace linregc
