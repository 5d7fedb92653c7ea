#include "models/iv/jackknife.hpp"

#include <numeric>

#include "effects/crossing_effects.hpp"

namespace linregc {
namespace {

// Sweeping so many values takes about half an hour.
constexpr double kMaxSweptValues = 1e11;

void write_move(const TwoStages& whole, const Moments& remaining, const NormalEquations& second,
                double* out, Job& job) {
  const TwoStages refit(remaining, whole.columns, whole.fit_intercept, job);
  const Scaling& units = whole.moments.scaling;
  const Index y = remaining.features;
  const auto rescaled = [&](Index col) {
    return remaining.scaling.exponent[col] - units.exponent[col];
  };
  const auto mean_moved = [&](Index col) {
    const DD shift{times_two_to(remaining.scaling.shift[col], rescaled(col))};
    return shift - DD{units.shift[col]} + times_two_to(remaining.offset[col], rescaled(col)) -
           whole.moments.offset[col];
  };
  std::vector<DD> coef_moved(whole.columns.features());
  DD at_means = mean_moved(y);
  for (Index j = 0; j < length(coef_moved); ++j) {
    const DD coef = times_two_to(-refit.residual[j], rescaled(y) - rescaled(j));
    coef_moved[j] = coef + whole.residual[j];
    at_means -= coef * mean_moved(j);
  }
  const std::vector<DD> products = second.moments.times(coef_moved, second.fit_intercept);
  std::vector<DD> move;
  move.reserve(second.factor.basis.size());
  for (const Index j : second.factor.basis) move.push_back(products[j]);
  second.factor.forward(move.data());
  out[0] = second.fit_intercept ? at_means.hi * std::sqrt(second.moments.weight.hi) : 0;
  for (Index k = 0; k < length(move); ++k) out[1 + k] = move[k].hi;
}

// Merging cancels nothing, as taking a cluster's moments from the total would.
std::vector<Moments> moments_without_each(const Dataset& data, const Levels& clusters, Job& job) {
  const Index count = clusters.count();
  require_memory(2 * sizeof(DD) * real(count) * square(real(data.columns() + 8)),
                 "the moments of the clusters");
  const std::vector<Index> rows = clusters.rows_in_order(job);
  std::vector<Index> first(count + 1);
  std::partial_sum(clusters.size.begin(), clusters.size.end(), first.begin() + 1);
  std::vector<Moments> own(count);
  job.for_each_row(count, data.X.entries() * real(data.columns()), [&](Index cluster) {
    const auto row_at = [&](Index i) { return rows[first[cluster] + i]; };
    own[cluster] = moments_of_rows(data, {clusters.size[cluster], row_at}, job);
  });
  std::vector<Moments> others(count);
  for (Index cluster = count - 2; cluster >= 0; --cluster) {
    job.checkpoint();
    others[cluster] = merge(own[cluster + 1], others[cluster + 1]);
  }
  Moments before;
  for (Index cluster = 0; cluster < count; ++cluster) {
    job.checkpoint();
    others[cluster] = merge(before, others[cluster]);
    before = merge(before, own[cluster]);
  }
  return others;
}

}  // namespace

Matrix<double> moves_without_clusters(const TwoStages& stages, const NormalEquations& second,
                                      const IvRows& rows, Job& job) {
  const Levels& clusters = rows.grouping.clusters[0];
  const AbsorbedFactors* factors = rows.grouping.factors;
  Matrix<double> moves(clusters.count(), 1 + second.factor.rank());
  if (factors == nullptr || !CrossingEffects::exist(*factors, clusters)) {
    const std::vector<Moments> remaining = moments_without_each(rows.data, clusters, job);
    const double cycles = real(clusters.count()) * std::pow(real(rows.data.columns() + 30), 3);
    job.for_each_row(clusters.count(), cycles, [&](Index cluster) {
      write_move(stages, remaining[cluster], second, moves[cluster], job);
    });
    return moves;
  }
  if (real(clusters.count()) * rows.data.X.entries() > kMaxSweptValues) {
    throw InputError(
        "the jackknife would absorb the factors again for each of so many clusters; leave out hc3, "
        "which is for few clusters");
  }
  for (Index cluster = 0; cluster < clusters.count(); ++cluster) {
    const SweptWithoutCluster swept(*factors, clusters, cluster, rows.unswept, job);
    write_move(stages, final_moments(swept.data(), job), second, moves[cluster], job);
  }
  return moves;
}

}  // namespace linregc
