// What the levels of a large factor add to the leaving out of one cluster.
//
// With u for a level's own coordinate, the cluster has a share s of its squares, and products c
// with the shared coordinates. Eliminating the level takes c c^T / (1 - s) from what the others
// have left.
#pragma once

#include "inference/cluster_rows.hpp"

namespace linregc {

class ClusterLevels {
 public:
  // A level is lost if the other clusters have no more than `lost_share` of it.
  ClusterLevels(Index levels, double lost_share) : lost_share_(lost_share), slot_(levels, -1) {}

  // Reads the whole cluster, and starts it again.
  void read(ClusterRows& rows);

  // From the other clusters' products of [q, residual].
  void subtract_from(SymmetricMatrix& remaining) const;
  // How the levels go along with a move of the shared coordinates; or with a direction, which the
  // residuals have no part in.
  [[nodiscard]] std::vector<OwnValue> along_with(const std::vector<double>& move,
                                                 bool is_direction) const;

  std::vector<Index> lost;
  double leverage = 0;        // at least the cluster's share of any direction but the lost levels
  double smallest_share = 1;  // that the other clusters have of a level that is not lost

 private:
  void add(const ClusterRows& rows);
  [[nodiscard]] const double* sums_at(Index slot) const { return &sums_[slot * width_]; }

  double lost_share_;
  Index width_ = 0;
  std::vector<std::int32_t> slot_;  // of each level, while a cluster is read
  // For each slot: its level, 1 - s or else 0 if it is lost, and its products with [q, residual].
  std::vector<Index> levels_;
  std::vector<double> remaining_;
  std::vector<double> sums_;
};

}  // namespace linregc
