#include "inference/own_meat.hpp"

#include "data/large_factor.hpp"
#include "inference/error_options.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

struct ClusterScore {
  Index cluster;
  double value;
};

// For each level, the sum of its scores in each of its clusters, which are ascending.
std::vector<std::vector<ClusterScore>> scores_by_level(const std::vector<OwnValue>& own,
                                                       const Levels& clusters, Index levels,
                                                       Job& job) {
  std::vector<std::vector<ClusterScore>> sums(levels);
  Ticker tick(job);
  for (const Index row : clusters.rows_in_order(job)) {
    tick();
    if (own[row].level < 0) continue;
    std::vector<ClusterScore>& of_level = sums[own[row].level];
    const Index cluster = clusters.of_row[row];
    if (of_level.empty() || of_level.back().cluster != cluster) of_level.push_back({cluster, 0});
    of_level.back().value += own[row].value;
  }
  return sums;
}

double variance_of(const std::vector<ClusterScore>& scores, const Closeness& closeness) {
  double variance = 0;
  for (auto first = scores.begin(); first != scores.end(); ++first) {
    variance += square(first->value) * (closeness ? closeness(first->cluster, first->cluster) : 1);
    for (auto second = first + 1; closeness && second != scores.end(); ++second) {
      const double weight = closeness(first->cluster, second->cluster);
      if (weight == 0) break;
      variance += 2 * weight * first->value * second->value;
    }
  }
  return variance;
}

}  // namespace

LevelRange levels_to_eliminate(const Dataset& data, const ErrorOptions& options, double alpha,
                               Job& job) {
  if (has_correlated_rows(options) && alpha == 0 && !is_past_cross_products(data.X)) return {};
  return find_large_factor(data.X, job);
}

void add_own_meat(const std::vector<OwnValue>& own, const Levels& clusters, const double* shared,
                  double multiplier, OwnProducts& meat, Job& job, const Closeness& closeness) {
  const Index size = meat.cross.cols();
  const auto scores = scores_by_level(own, clusters, meat.cross.rows(), job);
  job.for_each_row(length(scores), real(length(own)) * real(size + 20), [&](Index level) {
    for (const ClusterScore& score : scores[level])
      add_multiple(multiplier * score.value, shared + (score.cluster * size), size,
                   meat.cross[level]);
    meat.squares[level] += multiplier * variance_of(scores[level], closeness);
  });
}

}  // namespace linregc
