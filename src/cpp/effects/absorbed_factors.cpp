#include "effects/absorbed_factors.hpp"

#include "runtime/random.hpp"

namespace linregc {
namespace {

// The rows that are left after singletons, which are levels with one row, are dropped repeatedly.
std::vector<Index> without_singletons(const Factors& factors, const Dataset& data) {
  const Index rows = length(factors[0]->of_row);
  std::vector<std::vector<Index>> size;
  std::vector<std::vector<Index>> row_sum;  // of a level's row numbers: a singleton's row
  std::vector<Index> alone;
  for (const Levels* levels : factors) {
    size.push_back(levels->size);
    row_sum.emplace_back(levels->count());
    for (Index row = 0; row < rows; ++row) {
      row_sum.back()[levels->of_row[row]] += row;
      if (data.repeats(row) > 1) ++size.back()[levels->of_row[row]];  // it is never alone
    }
    for (Index level = 0; level < levels->count(); ++level) {
      if (size.back()[level] == 1) alone.push_back(row_sum.back()[level]);
    }
  }
  std::vector<bool> is_gone(rows);
  while (!alone.empty()) {
    const Index row = alone.back();
    alone.pop_back();
    if (is_gone[row]) continue;
    is_gone[row] = true;
    for (Index f = 0; f < length(factors); ++f) {
      const Index level = factors[f]->of_row[row];
      row_sum[f][level] -= row;
      if (--size[f][level] == 1) alone.push_back(row_sum[f][level]);
    }
  }
  std::vector<Index> left;
  for (Index row = 0; row < rows; ++row) {
    if (!is_gone[row]) left.push_back(row);
  }
  return left;
}

// A factor that is also a column of clusters has been numbered already.
Levels levels_of(const Index* keys, const UsedRows& rows, const Grouping* grouping, Job& job) {
  for (Index way = 0; grouping != nullptr && way < length(grouping->cluster_keys); ++way) {
    if (grouping->cluster_keys[way] == keys) return grouping->clusters[way];
  }
  return rows.levels(keys, job);
}

Factors sorted_largest_first(const std::vector<Levels>& levels) {
  Factors factors;
  factors.reserve(levels.size());
  for (const Levels& each : levels) factors.push_back(&each);
  std::sort(factors.begin(), factors.end(), [](const Levels* a, const Levels* b) {
    return a->count() != b->count() ? a->count() > b->count() : a < b;
  });
  return factors;
}

bool has_singleton(const Levels& factor) {
  return std::find(factor.size.begin(), factor.size.end(), 1) != factor.size.end();
}

std::vector<Levels> among_rows(const std::vector<Levels>& all, const std::vector<Index>& rows,
                               Job& job) {
  std::vector<Levels> kept;
  kept.reserve(all.size());
  for (const Levels& each : all) kept.push_back(each.among(rows, job));
  return kept;
}

// The parameters that count under clustered errors: those of the factors that are not nested in
// the clusters, and at least a constant. `rank` is that of all the factors.
Index rank_outside_clusters(const Factors& factors, Index rank, const std::vector<Levels>& clusters,
                            Job& job) {
  Factors outside;
  for (const Levels* factor : factors) {
    const auto holds_factor = [&](const Levels& way) { return factor->is_nested_in(way); };
    if (std::none_of(clusters.begin(), clusters.end(), holds_factor)) outside.push_back(factor);
  }
  if (outside.size() == factors.size()) return rank;
  return std::max<Index>(1, rank_of_dummies(outside, job));
}

// Effects that add up to 0 in every row: random ones, less those that fit their sums. A new row
// that the data do not determine rounds to 0 about once in a million, and the others always do.
std::vector<double> random_dependency(const Factors& factors, Job& job) {
  constexpr double kSize = 1e6;
  LevelSystem system(factors, {}, job);
  std::vector<double> effects(system.levels());
  Random random(0);
  for (double& effect : effects) effect = kSize * random.uniform();
  // The second round takes out what the first left by rounding.
  for (int rounds = 0; rounds < 2;) {
    std::vector<double> sums(system.levels());
    for (Index row = 0; row < length(factors[0]->of_row); ++row) {
      double sum = 0;
      for (Index f = 0; f < length(factors); ++f)
        sum += effects[system.first_level(f) + factors[f]->of_row[row]];
      for (Index f = 0; f < length(factors); ++f)
        sums[system.first_level(f) + factors[f]->of_row[row]] += sum;
    }
    double smallest = 1;
    const double tolerance = kMaxFactorError * std::max(kSize / 100, system.norm(sums));
    const LevelSystem::Solution fitted = system.solve(std::move(sums), tolerance, smallest, job);
    add_multiple(-1.0, fitted.effects.data(), length(effects), effects.data());
    if (fitted.was_cut_short) {
      system.eliminate_more({}, job);
    } else {
      ++rounds;
    }
  }
  return effects;
}

}  // namespace

AbsorbedFactors::AbsorbedFactors(const UsedRows& rows, const std::vector<const Index*>& keys,
                                 Job& job, const Grouping* grouping)
    : data_(rows.data()) {
  levels_.reserve(keys.size());
  for (const Index* column : keys) levels_.push_back(levels_of(column, rows, grouping, job));
  largest_first_ = sorted_largest_first(levels_);
  rank_ = rank_of_dummies(largest_first_, job);
}

void AbsorbedFactors::count_parameters(Grouping& grouping, Job& job) const {
  grouping.factors = this;
  grouping.absorbed = rank_;
  grouping.singletons = 0;
  const bool is_clustered = !grouping.clusters.empty();
  if (std::none_of(levels_.begin(), levels_.end(), has_singleton)) {
    if (is_clustered)
      grouping.absorbed_outside_clusters =
          rank_outside_clusters(largest_first_, rank_, grouping.clusters, job);
    return;
  }

  const std::vector<Index> rows = without_singletons(largest_first_, data_);
  if (rows.empty())
    throw InputError("the absorbed factors fit every row exactly; absorb fewer of them");
  grouping.singletons = length(levels_[0].of_row) - length(rows);
  if (!is_clustered) return;
  grouping.count_clusters_among(rows, job);
  const std::vector<Levels> factors = among_rows(levels_, rows, job);
  const std::vector<Levels> clusters = among_rows(grouping.clusters, rows, job);
  grouping.absorbed_outside_clusters = rank_outside_clusters(
      sorted_largest_first(factors), rank_ - grouping.singletons, clusters, job);
}

// One factor's levels get the number of their part, and the other's get minus that.
std::vector<double> AbsorbedFactors::separate_parts(Job& job) const {
  std::vector<Index> first{0};  // of each factor's levels
  for (const Levels& factor : levels_) first.push_back(first.back() + factor.count());
  std::vector<double> rows;
  if (rank_ == first.back() - (length(levels_) - 1)) return rows;  // they share only the constant
  for (Index f = 1; f < length(largest_first_); ++f) {
    for (Index other = 0; other < f; ++other) {
      job.checkpoint();
      const Levels& larger = *largest_first_[other];
      const Levels& smaller = *largest_first_[f];
      const Parts parts(larger, smaller);
      if (parts.count == 1) continue;
      rows.resize(rows.size() + first.back());
      double* const row = &rows[rows.size() - first.back()];
      for (Index level = 0; level < smaller.count(); ++level)
        row[first[&smaller - levels_.data()] + level] = real(parts.of_smaller[level]);
      for (Index level = 0; level < larger.count(); ++level) {
        const Index part = parts.of_smaller[smaller.of_row[larger.one_row[level]]];
        row[first[&larger - levels_.data()] + level] = real(-part);
      }
    }
  }
  if (levels_.size() == 2 || rank_ == rank_by_pairs(largest_first_, job)) return rows;

  // Three or more factors depend on each other, as age, period and cohort do.
  const std::vector<double> dependency = random_dependency(largest_first_, job);
  rows.resize(rows.size() + first.back());
  const double* next = dependency.data();
  for (const Levels* factor : largest_first_) {
    std::copy_n(next, factor->count(),
                &rows[rows.size() - first.back() + first[factor - levels_.data()]]);
    next += factor->count();
  }
  return rows;
}

std::vector<std::vector<double>> AbsorbedFactors::normalised(const std::vector<DD>& effects) const {
  std::vector<const DD*> of_factor(levels_.size());
  DD constant{};  // the other factors' bases, which the first takes on
  const DD* next = effects.data();
  for (const Levels* factor : largest_first_) {
    const Index f = factor - levels_.data();
    of_factor[f] = next;
    if (f != 0) constant += next[0];
    next += factor->count();
  }
  std::vector<std::vector<double>> result(levels_.size());
  for (Index f = 0; f < length(levels_); ++f) {
    const DD shift = f == 0 ? constant : -of_factor[f][0];
    result[f].resize(levels_[f].count());
    for (Index level = 0; level < levels_[f].count(); ++level)
      result[f][level] = (of_factor[f][level] + shift).hi;
  }
  return result;
}

}  // namespace linregc
