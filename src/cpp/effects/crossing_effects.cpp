#include "effects/crossing_effects.hpp"

#include <numeric>

#include "linalg/cholesky.hpp"
#include "runtime/switches.hpp"

namespace linregc {

bool CrossingEffects::exist(const AbsorbedFactors& factors, const Levels& clusters) {
  // A small factor is the likelier to cross them, which its first rows show.
  const Factors& all = factors.largest_first();
  return !std::all_of(all.rbegin(), all.rend(),
                      [&](const Levels* factor) { return factor->is_nested_in(clusters); });
}

double CrossingEffects::share_per_weight(const AbsorbedFactors& factors, const Levels& clusters,
                                         const Dataset& data, int weight_exponent) {
  double sum = 0;
  for (const Levels* factor : factors.largest_first()) {
    if (factor->is_nested_in(clusters)) continue;
    std::vector<double> weights(factor->size.begin(), factor->size.end());
    if (data.weighted()) {
      weights.assign(factor->count(), 0.0);
      for (Index row = 0; row < data.rows(); ++row)
        weights[factor->of_row[row]] += data.weight(row);
    }
    sum += 1 / times_two_to(*std::min_element(weights.begin(), weights.end()), -weight_exponent);
  }
  return sum;
}

CrossingEffects::CrossingEffects(const AbsorbedFactors& factors, const Levels& clusters,
                                 const Dataset& data, int weight_exponent)
    : clusters_(clusters), data_(data), weight_unit_(times_two_to(1.0, -weight_exponent)) {
  for (const Levels* factor : factors.largest_first()) {
    if (nested_ == nullptr && factor->is_nested_in(clusters)) {
      nested_ = factor;
      continue;
    }
    others_.push_back(factor);
    first_.push_back(first_.back() + factor->count());
  }
}

bool CrossingEffects::are_few() const {
  return !switches::levels_to_leave_out.is_exceeded_by(first_.back());
}

void CrossingEffects::require_affordable() const {
  constexpr double kMaxCycles = 1e13;
  constexpr double kCyclesToSweepAValue = 100;
  const double for_each = are_few()
                              ? std::pow(real(first_.back()), 3) / 4
                              : kCyclesToSweepAValue * real(data_.rows()) * real(data_.columns());
  if (real(clusters_.count()) * for_each <= kMaxCycles) return;
  throw InputError(
      "the jackknife would fit the absorbed effects again for each of " +
      std::to_string(clusters_.count()) +
      " clusters, which takes hours; so many clusters do not need it, so leave out covariance");
}

void CrossingEffects::add_level_sums(const Index* rows, const MatrixView& values,
                                     Matrix<double>& sums) const {
  if (sums.rows() == 0) sums = Matrix<double>(values.cols, first_.back());
  std::vector<double> root(values.rows);
  for (Index i = 0; i < values.rows; ++i) root[i] = std::sqrt(weight(rows[i]));
  std::vector<Index> level(values.rows);
  for (Index f = 0; f < length(others_); ++f) {
    for (Index i = 0; i < values.rows; ++i) level[i] = place(f, rows[i]);
    for (Index k = 0; k < values.cols; ++k) {
      const double* column = static_cast<const double*>(values.data) + (k * values.col_stride);
      double* of_column = sums[k];
      for (Index i = 0; i < values.rows; ++i) of_column[level[i]] += root[i] * column[i];
    }
  }
}

void CrossingEffects::prepare(Job& job) {
  const std::scoped_lock lock(mutex_);
  if (products_.rows() > 0) return;
  const Levels& units = nested_ == nullptr ? clusters_ : *nested_;
  rows_by_unit_ = units.rows_in_order(job);
  first_row_.assign(units.count() + 1, 0);
  std::partial_sum(units.size.begin(), units.size.end(), first_row_.begin() + 1);
  units_of_cluster_.assign(clusters_.count(), {});
  for (Index unit = 0; unit < units.count(); ++unit)
    units_of_cluster_[clusters_.of_row[units.one_row[unit]]].push_back(unit);

  norms_.assign(first_.back(), 0.0);
  for (Index f = 0; f < length(others_); ++f) {
    for (Index row = 0; row < data_.rows(); ++row) norms_[place(f, row)] += weight(row);
  }
  for (double& norm : norms_) norm = std::sqrt(norm);
  Matrix<double> products(first_.back(), first_.back());
  for (Index cluster = 0; cluster < clusters_.count(); ++cluster) {
    job.checkpoint();
    add_products(cluster, 1, products);
  }
  products_ = std::move(products);
}

// Only the lower triangle is right.
void CrossingEffects::add_products(Index cluster, double sign, Matrix<double>& products) const {
  std::vector<double> shared(first_.back());  // the weight that a unit shares with each level
  for (const Index unit : units_of_cluster_[cluster]) {
    double total = 0;
    for (Index at = first_row_[unit]; at < first_row_[unit + 1]; ++at) {
      const Index row = rows_by_unit_[at];
      const double row_weight = weight(row);
      total += row_weight;
      for (Index f = 0; f < length(others_); ++f) {
        shared[place(f, row)] += row_weight;
        for (Index g = 0; g <= f; ++g) products[place(f, row)][place(g, row)] += sign * row_weight;
      }
    }
    if (nested_ == nullptr) continue;
    for (Index level = 0; level < length(shared); ++level) {
      if (shared[level] != 0)
        add_multiple(-sign * shared[level] / total, shared.data(), level + 1, products[level]);
    }
    std::fill(shared.begin(), shared.end(), 0.0);
  }
}

// The columns sum to 0 in every level, so their sums over the other rows are minus these.
SymmetricMatrix CrossingEffects::explained_without(Index cluster, const Matrix<double>& sums,
                                                   Job& job) {
  prepare(job);
  const Index levels = first_.back();
  Matrix<double> products = products_;
  add_products(cluster, -1, products);
  SymmetricMatrix remaining(levels);
  for (Index i = 0; i < levels; ++i) {
    for (Index j = 0; j <= i; ++j) remaining[i][j] = {products[i][j]};
  }
  const Cholesky factor(remaining, {kFloat64RankOnlyTolerance, norms_, std::vector<double>(levels)},
                        Precision::float64, job);

  Matrix<DD> projections(sums.rows(), factor.rank());
  SymmetricMatrix explained(sums.rows());
  for (Index a = 0; a < sums.rows(); ++a) {
    for (Index k = 0; k < factor.rank(); ++k) projections[a][k] = {sums[a][factor.basis[k]]};
    factor.forward(projections[a]);
    for (Index b = 0; b <= a; ++b)
      explained[a][b] = dot(projections[a], projections[b], factor.rank());
  }
  return explained;
}

SweptWithoutCluster::SweptWithoutCluster(const AbsorbedFactors& factors, const Levels& clusters,
                                         Index cluster, const Dataset& all, Job& job)
    : weights_(all.rows()), effects_(factors, all) {
  for (Index row = 0; row < all.rows(); ++row)
    weights_[row] = clusters.of_row[row] == cluster ? 0 : all.weight(row);
  effects_.sweep({all.X, all.y, MatrixView(weights_.data(), all.rows())}, job);
}

}  // namespace linregc
