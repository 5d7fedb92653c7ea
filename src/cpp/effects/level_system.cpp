#include "effects/level_system.hpp"

#include <numeric>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/conjugate_gradients.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Past this, forming the system for the exact rank would cost more than the fit.
constexpr double kMaxCyclesForRank = 4e9;

// Builds a sparse matrix row by row, adding up what falls in the same column.
class RowBuilder {
 public:
  explicit RowBuilder(Index cols) : sums_(cols), is_used_(cols) {}

  void add(Index col, double value) {
    sums_[col] += value;
    if (is_used_[col] != 0) return;
    is_used_[col] = 1;
    matrix.columns.push_back(static_cast<std::int32_t>(col));
  }
  void add_row(const SparseMatrix& from, Index row, double multiplier) {
    for (Index at = from.starts[row]; at < from.starts[row + 1]; ++at)
      add(from.columns[at], multiplier * from.values[at]);
  }
  void end_row() {
    for (Index at = matrix.starts.back(); at < length(matrix.columns); ++at) {
      matrix.values.push_back(std::exchange(sums_[matrix.columns[at]], 0));
      is_used_[matrix.columns[at]] = 0;
    }
    matrix.starts.push_back(length(matrix.columns));
  }

  SparseMatrix matrix;

 private:
  std::vector<double> sums_;
  std::vector<std::int32_t> is_used_;
};

// The weight that each level of one factor shares with each level of the others, bar the largest.
SparseMatrix shared_weights(const Factors& factors, Index own, const std::vector<Index>& first,
                            const std::vector<double>& weights, Job& job) {
  const Levels& levels = *factors[own];
  RowBuilder builder(first.back() - first[1]);
  const Index partners = length(factors) - (own == 0 ? 1 : 2);  // all but its own and the largest
  if (partners == 0) {
    builder.matrix.starts.resize(levels.count() + 1);
    return std::move(builder.matrix);
  }
  const std::vector<Index> order = std::is_sorted(levels.of_row.begin(), levels.of_row.end())
                                       ? std::vector<Index>()
                                       : levels.rows_in_order(job);
  const Index most = own == 0 ? length(levels.of_row) * (length(factors) - 1) : 0;
  builder.matrix.columns.reserve(most);
  builder.matrix.values.reserve(most);
  prefer_huge_pages(builder.matrix.values.data(), most * sizeof(double));
  Ticker tick(job);
  for (Index level = 0, at = 0; level < levels.count(); at += levels.size[level++]) {
    for (Index f = 1; f < length(factors); ++f) {
      if (f == own) continue;
      const std::int32_t* other = factors[f]->of_row.data();
      for (Index k = at; k < at + levels.size[level]; ++k) {
        const Index row = order.empty() ? k : order[k];
        builder.add(first[f] - first[1] + other[row], weights.empty() ? 1 : weights[row]);
        tick();
      }
    }
    builder.end_row();
  }
  return std::move(builder.matrix);
}

SparseMatrix transpose(const SparseMatrix& matrix, Index cols) {
  SparseMatrix result;
  result.starts.resize(cols + 1);
  for (const std::int32_t col : matrix.columns) ++result.starts[col + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.columns.resize(matrix.columns.size());
  result.values.resize(matrix.columns.size());
  std::vector<Index> next = result.starts;
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at) {
      const Index to = next[matrix.columns[at]]++;
      result.columns[to] = static_cast<std::int32_t>(row);
      result.values[to] = matrix.values[at];
    }
  }
  return result;
}

}  // namespace

void SparseMatrix::append(const SparseMatrix& more) {
  for (Index row = 1; row <= more.rows(); ++row)
    starts.push_back(length(columns) + more.starts[row]);
  columns.insert(columns.end(), more.columns.begin(), more.columns.end());
  values.insert(values.end(), more.values.begin(), more.values.end());
}

LevelSystem::LevelSystem(const Factors& factors, const std::vector<double>& weights, Job& job) {
  for (const Levels* levels : factors) first_.push_back(first_.back() + levels->count());
  totals_.resize(levels());
  std::vector<SparseMatrix> shared(factors.size());
  job.parallel_for(length(factors), 20 * real(length(factors[0]->of_row)), [&](Index f) {
    const Levels& own = *factors[f];
    if (weights.empty()) {
      for (Index level = 0; level < own.count(); ++level)
        totals_[first_[f] + level] = real(own.size[level]);
    }
    for (Index row = 0; row < length(weights); ++row)
      totals_[first_[f] + own.of_row[row]] += weights[row];
    shared[f] = shared_weights(factors, f, first_, weights, job);
  });
  with_largest_ = std::move(shared[0]);
  for (Index f = 1; f < length(factors); ++f) among_others_.append(shared[f]);

  // A poorly connected panel takes hundreds of steps, and is also the kind whose system is sparse.
  constexpr Index kFewSteps = 32;
  constexpr Index kSample = 16;
  const double entries = real(length(with_largest_.values));
  if (cycles_to_form() > 4 * kFewSteps * entries) return;
  if (!switches::levels_without_forming.is_exceeded_by(others())) return;
  const SparseMatrix transposed = transpose(with_largest_, others());
  const SparseMatrix sample =
      formed_rows(transposed, 0, others(), divide_up(others(), kSample), job);
  if (real(length(sample.values)) * real(others()) < real(sample.rows()) * entries / 4)
    whole_ = formed(transposed, job);
}

double LevelSystem::cycles_to_form() const {
  double cycles = 0;
  for (Index level = 0; level < first_[1]; ++level)
    cycles += 2 * square(real(with_largest_.starts[level + 1] - with_largest_.starts[level]));
  return cycles;
}

SparseMatrix LevelSystem::formed_rows(const SparseMatrix& transposed, Index first, Index last,
                                      Index step, Job& job) const {
  RowBuilder builder(others());
  for (Index row = first; row < last; row += step) {
    job.checkpoint();
    builder.add(row, totals_[first_[1] + row]);
    builder.add_row(among_others_, row, 1);
    for (Index at = transposed.starts[row]; at < transposed.starts[row + 1]; ++at) {
      const Index level = transposed.columns[at];
      builder.add_row(with_largest_, level, -transposed.values[at] / totals_[level]);
    }
    builder.end_row();
  }
  return std::move(builder.matrix);
}

SparseMatrix LevelSystem::formed(const SparseMatrix& transposed, Job& job) const {
  constexpr Index kParts = 16;
  const auto edge = [&](Index part) {
    if (part == kParts) return others();
    const Index entries = transposed.starts.back() * part / kParts;
    return static_cast<Index>(
        std::lower_bound(transposed.starts.begin(), transposed.starts.end(), entries) -
        transposed.starts.begin());
  };
  std::vector<SparseMatrix> parts(kParts);
  job.parallel_for(kParts, cycles_to_form(), [&](Index part) {
    parts[part] = formed_rows(transposed, edge(part), edge(part + 1), 1, job);
  });
  SparseMatrix whole;
  for (const SparseMatrix& part : parts) whole.append(part);
  return whole;
}

void LevelSystem::multiply(const double* v, double* out) const {
  if (whole_.rows() > 0) {
    for (Index row = 0; row < others(); ++row) out[row] = whole_.row_times(row, v);
    return;
  }
  for (Index row = 0; row < others(); ++row)
    out[row] = (totals_[first_[1] + row] * v[row]) + among_others_.row_times(row, v);
  for (Index level = 0; level < first_[1]; ++level)
    with_largest_.add_row(level, -with_largest_.row_times(level, v) / totals_[level], out);
}

double LevelSystem::norm(const std::vector<double>& sums) const {
  double squares = 0;
  for (Index level = 0; level < levels(); ++level)
    squares += sums[level] * (sums[level] / totals_[level]);
  return std::sqrt(squares);
}

std::vector<double> LevelSystem::solve(const std::vector<double>& sums, double tolerance,
                                       double& smallest, Job& job) const {
  const Index size = others();
  std::vector<double> effects = sums;
  double* const other_effects = effects.data() + first_[1];
  for (Index level = 0; level < first_[1]; ++level)
    with_largest_.add_row(level, -sums[level] / totals_[level], other_effects);
  std::vector<double> scale(size);
  std::vector<double> scaled(size);
  for (Index j = 0; j < size; ++j) {
    scale[j] = 1 / std::sqrt(totals_[first_[1] + j]);
    scaled[j] = other_effects[j] * scale[j];
  }
  ConjugateGradients solver([&](const double* v, double* out) {
    for (Index j = 0; j < size; ++j) scaled[j] = v[j] * scale[j];
    multiply(scaled.data(), out);
    for (Index j = 0; j < size; ++j) out[j] *= scale[j];
  });
  solver.enough = tolerance;
  const std::vector<double> solution = solver.solve(scaled, 0, 0, 100 + (10 * size), job);
  smallest = std::min(smallest, solver.smallest);
  for (Index j = 0; j < size; ++j) other_effects[j] = solution[j] * scale[j];
  for (Index level = 0; level < first_[1]; ++level)
    effects[level] = (sums[level] - with_largest_.row_times(level, other_effects)) / totals_[level];
  return effects;
}

std::optional<Index> LevelSystem::rank(Job& job) const {
  if (cycles_to_form() > kMaxCyclesForRank) return {};
  const SparseMatrix sparse =
      whole_.rows() > 0 ? whole_ : formed(transpose(with_largest_, others()), job);
  SymmetricMatrix dense(others());
  RankTest test = RankTest::of(dense, kFloat64RankOnlyTolerance);
  for (Index row = 0; row < others(); ++row) {
    test.norm[row] = std::sqrt(totals_[first_[1] + row]);
    for (Index at = sparse.starts[row]; at < sparse.starts[row + 1]; ++at) {
      if (sparse.columns[at] <= row) dense[row][sparse.columns[at]] = {sparse.values[at]};
    }
  }
  return first_[1] + Cholesky(dense, test, Precision::float64, job).rank();
}

Parts::Parts(const Levels& larger, const Levels& smaller)
    : count(smaller.count()), of_smaller(count) {
  std::vector<Index>& parent = of_smaller;
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](Index level) {
    while (parent[level] != level) {
      parent[level] = parent[parent[level]];  // halves the path for the next search
      level = parent[level];
    }
    return level;
  };
  for (Index row = 0; row < length(larger.of_row) && count > 1; ++row) {
    const Index a = root_of(smaller.of_row[row]);
    const Index b = root_of(smaller.of_row[larger.one_row[larger.of_row[row]]]);
    if (a == b) continue;
    parent[std::max(a, b)] = std::min(a, b);
    --count;
  }
  // A parent comes before its children, so it already points at their root.
  for (Index& level : parent) level = parent[level];
}

Index rank_by_pairs(const Factors& factors, Job& job) {
  Index rank = factors.empty() ? 0 : factors[0]->count();
  for (Index f = 1; f < length(factors); ++f) {
    Index parts = 0;
    for (Index larger = 0; larger < f; ++larger) {
      job.checkpoint();
      parts = std::max(parts, Parts(*factors[larger], *factors[f]).count);
    }
    rank += factors[f]->count() - parts;
  }
  return rank;
}

Index rank_of_dummies(const Factors& factors, Job& job) {
  Index others = 0;
  for (Index f = 1; f < length(factors); ++f) others += factors[f]->count();
  if (factors.size() > 2 && !switches::levels_for_exact_rank.is_exceeded_by(others)) {
    if (const auto rank = LevelSystem(factors, {}, job).rank(job)) return *rank;
  }
  return rank_by_pairs(factors, job);
}

}  // namespace linregc
