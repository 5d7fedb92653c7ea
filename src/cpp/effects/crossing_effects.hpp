// Absorbed effects that cross the clusters, as years cross firms. Leaving a cluster out changes
// them, so they then explain some more of the columns that they were swept out of.
#pragma once

#include <mutex>

#include "effects/absorbed_effects.hpp"

namespace linregc {

class CrossingEffects {
 public:
  // Whether some factor is not nested in the clusters.
  static bool exist(const AbsorbedFactors& factors, const Levels& clusters);

  // A cluster's weight times this bounds the sum, over those factors, of its largest share of a
  // level.
  static double share_per_weight(const AbsorbedFactors& factors, const Levels& clusters,
                                 const Dataset& data, int weight_exponent);

  // `data` gives the weights, in units of 2^weight_exponent.
  CrossingEffects(const AbsorbedFactors& factors, const Levels& clusters, const Dataset& data,
                  int weight_exponent);

  // Whether the levels, bar those of the largest nested factor, are few enough for dense equations.
  // If not, each cluster takes a SweptWithoutCluster.
  [[nodiscard]] bool are_few() const;
  // Throws InputError if leaving out every cluster would take hours.
  void require_affordable() const;

  // The rest need few levels. This adds some rows to the weighted sums of each column by level.
  // The columns are contiguous, and come times the roots of the weights. `sums` may start empty.
  void add_level_sums(const Index* rows, const MatrixView& values, Matrix<double>& sums) const;
  // Given those sums over a cluster: the products of what the effects explain in the other rows.
  // Any thread may call it.
  SymmetricMatrix explained_without(Index cluster, const Matrix<double>& sums, Job& job);

 private:
  [[nodiscard]] double weight(Index row) const { return data_.weight(row) * weight_unit_; }
  [[nodiscard]] Index place(Index factor, Index row) const {
    return first_[factor] + others_[factor]->of_row[row];
  }
  void prepare(Job& job);
  void add_products(Index cluster, double sign, Matrix<double>& products) const;

  const Levels& clusters_;
  const Dataset& data_;
  double weight_unit_;
  const Levels* nested_ = nullptr;  // the largest such factor, if there is one
  Factors others_;
  std::vector<Index> first_{0};  // of each other factor's levels

  // These are made when they are first needed. A unit is a level of the nested factor, or else a
  // cluster.
  std::mutex mutex_;
  std::vector<Index> rows_by_unit_;
  std::vector<Index> first_row_;
  std::vector<std::vector<Index>> units_of_cluster_;
  Matrix<double> products_;  // of the others' dummies, once the nested factor is swept out of them
  std::vector<double> norms_;  // of those dummies as they are
};

// The data with no weight on one cluster, and with the effects of the other rows swept out.
class SweptWithoutCluster {
 public:
  SweptWithoutCluster(const AbsorbedFactors& factors, const Levels& clusters, Index cluster,
                      const Dataset& all, Job& job);

  [[nodiscard]] Dataset data() const { return effects_.within(); }

 private:
  std::vector<double> weights_;
  AbsorbedEffects effects_;
};

}  // namespace linregc
