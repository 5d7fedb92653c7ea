#include "effects/level_system.hpp"

#include <bitset>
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

double cycles_to_form(const SparsePattern& with_largest) {
  double cycles = 0;
  for (Index level = 0; level < with_largest.rows(); ++level)
    cycles += 2 * square(real(with_largest.entries_in(level)));
  return cycles;
}

// The entries of the formed system, estimated from a few of its rows.
double entries_if_formed(const SparsePattern& with_largest, Index others) {
  constexpr Index kSample = 16;
  using Rows = std::uint16_t;  // a bit for each
  std::vector<Rows> as_sampled(others);
  Index sampled = 0;
  for (Index row = 0; row < others; row += divide_up(others, kSample))
    as_sampled[row] = static_cast<Rows>(1U << sampled++);
  std::vector<Rows> has_entry_in(others);
  for (Index level = 0; level < with_largest.rows(); ++level) {
    const Index first = with_largest.starts[level];
    const Index last = with_largest.starts[level + 1];
    Rows met = 0;
    for (Index at = first; at < last; ++at) met |= as_sampled[with_largest.columns[at]];
    for (Index at = first; at < last && met != 0; ++at)
      has_entry_in[with_largest.columns[at]] |= met;
  }
  double entries = 0;
  for (const Rows rows : has_entry_in)
    entries += static_cast<double>(std::bitset<kSample>(rows).count());
  return entries * real(others) / real(sampled);
}

// A poorly connected panel takes hundreds of steps, and is also the kind whose system is sparse.
bool repays_forming(const SparsePattern& with_largest, Index others) {
  constexpr Index kFewSteps = 32;
  const double entries = real(with_largest.entries());
  return cycles_to_form(with_largest) <= 4 * kFewSteps * entries &&
         switches::levels_without_forming.is_exceeded_by(others) &&
         entries_if_formed(with_largest, others) < entries / 4;
}

template <class T>
void add_up_by_level(const Levels& levels, const std::vector<double>& weights, T* totals) {
  for (Index level = 0; level < levels.count(); ++level)
    totals[level] = T{weights.empty() ? real(levels.size[level]) : 0};
  for (Index row = 0; row < length(weights); ++row) totals[levels.of_row[row]] += T{weights[row]};
}

}  // namespace

LevelSystem::LevelSystem(const Factors& factors, const std::vector<double>& weights, Job& job)
    : factors_(factors), shared_(factors.size()) {
  for (const Levels* levels : factors) first_.push_back(first_.back() + levels->count());
  totals_.resize(levels());
  inverse_totals_.resize(levels());
  job.parallel_for(length(factors), 10 * real(length(factors[0]->of_row)),
                   [&](Index f) { shared_[f] = SharedWeights(factors, f, job); });
  is_formed_ = repays_forming(with_largest(), others());
  reweigh(weights, job);
}

void LevelSystem::reweigh(const std::vector<double>& weights, Job& job) {
  const Index count = length(factors_);
  job.parallel_for(2 * count, 5 * real(count * length(factors_[0]->of_row)), [&](Index task) {
    job.checkpoint();
    const Index f = task % count;
    if (task < count) {
      shared_[f].weigh(weights);
    } else {
      add_up_by_level(*factors_[f], weights, totals_.data() + first_[f]);
    }
  });
  for (Index level = 0; level < levels(); ++level) inverse_totals_[level] = 1 / totals_[level];
  if (has_eliminated()) factorise(weights, job);
  if (is_formed_) whole_ = formed(job);
}

void LevelSystem::eliminate_more(const std::vector<double>& weights, Job& job) {
  // About as long as the steps that were cut short took.
  constexpr double kFirstWorkPerEntry = 64;
  constexpr double kGrowth = 4;
  const double max_work = kFirstWorkPerEntry * effort_ * real(with_largest().entries());
  effort_ *= kGrowth;
  order_ = order_by_minimum_degree(with_largest(), others(), max_work, job);
  if (length(order_.levels) == others()) {
    is_formed_ = false;  // no products are left to make
    whole_ = {};
  }
  factorise(weights, job);
}

void LevelSystem::factorise(const std::vector<double>& weights, Job& job) {
  ExactLevelSystem exact{std::vector<DD>(levels()), shared_[0].in_double_double(weights), {}};
  for (Index f = 0; f < length(factors_); ++f) {
    job.checkpoint();
    add_up_by_level(*factors_[f], weights, exact.totals.data() + first_[f]);
    if (f > 0) exact.among_others.append_rows(shared_[f].in_double_double(weights));
  }
  factor_ = PartialCholesky(std::move(exact), order_, job);
  // A dependent level's sum follows from the others', but for their rounding, so norm() omits it.
  for (Index level = first_[1]; level < levels(); ++level)
    inverse_totals_[level] = 1 / totals_[level];
  for (const Index level : factor_.dependent()) inverse_totals_[first_[1] + level] = 0;
}

SparseMatrix LevelSystem::formed(Job& job) const {
  const SparseMatrix transposed = transpose(with_largest(), others());
  SparseMatrix above;
  for (Index f = 1; f < length(factors_); ++f) above.append_rows(shared_[f].matrix());
  const SparseMatrix below = transpose(above, others());

  constexpr Index kParts = 16;
  const auto edge = [&](Index part) {
    if (part == kParts) return others();
    const Index entries = transposed.entries() * part / kParts;
    return static_cast<Index>(
        std::lower_bound(transposed.starts.begin(), transposed.starts.end(), entries) -
        transposed.starts.begin());
  };
  std::vector<SparseMatrix> parts(kParts);
  job.parallel_for(kParts, cycles_to_form(with_largest()), [&](Index part) {
    RowBuilder builder(others());
    for (Index row = edge(part), last = edge(part + 1); row < last; ++row) {
      job.checkpoint();
      builder.add(row, totals_[first_[1] + row]);
      builder.add_row(above, row, 1);
      builder.add_row(below, row, 1);
      for (Index at = transposed.starts[row]; at < transposed.starts[row + 1]; ++at) {
        const Index level = transposed.columns[at];
        builder.add_row(with_largest(), level, -transposed.values[at] / totals_[level]);
      }
      builder.end_row();
    }
    parts[part] = std::move(builder.matrix);
  });
  SparseMatrix whole;
  for (const SparseMatrix& part : parts) whole.append_rows(part);
  return whole;
}

Index LevelSystem::entries_in_product() const {
  return (is_formed_ ? whole_ : with_largest()).entries() + factor_.entries();
}

void LevelSystem::multiply(const double* v, double* out) const {
  if (is_formed_) {
    for (Index row = 0; row < others(); ++row) out[row] = row_times(whole_, row, v);
    return;
  }
  for (Index row = 0; row < others(); ++row) out[row] = totals_[first_[1] + row] * v[row];
  for (Index f = 1; f + 1 < length(factors_); ++f) {
    for (Index level = 0; level < factors_[f]->count(); ++level) {
      const Index row = first_[f] - first_[1] + level;
      out[row] += shared_[f].row_times(level, v);
      shared_[f].add_row(level, v[row], out);
    }
  }
  const SharedWeights& largest = shared_[0];
  for (Index level = 0; level < first_[1]; ++level)
    largest.add_row(level, -largest.row_times(level, v) * inverse_totals_[level], out);
}

double LevelSystem::norm(const std::vector<double>& sums) const {
  double squares = 0;
  for (Index level = 0; level < levels(); ++level)
    squares += sums[level] * (sums[level] * inverse_totals_[level]);
  return std::sqrt(squares);
}

// Conjugate gradients on the levels that are not eliminated. Returns whether they were cut short.
bool LevelSystem::solve_core(const double* b, double tolerance, double& smallest, double* x,
                             Job& job) const {
  const Index size = others();
  const Index core = size - length(order_.levels);
  if (core == 0) return false;
  std::vector<double> scale(size);
  for (Index j = 0; j < size; ++j) scale[j] = std::sqrt(inverse_totals_[first_[1] + j]);
  for (const Index level : order_.levels) scale[level] = 0;
  std::vector<double> scaled(size);
  for (Index j = 0; j < size; ++j) scaled[j] = b[j] * scale[j];
  ConjugateGradients solver([&](const double* v, double* out) {
    for (Index j = 0; j < size; ++j) scaled[j] = v[j] * scale[j];
    multiply(scaled.data(), out);
    factor_.subtract_product(scaled.data(), out);
    for (Index j = 0; j < size; ++j) out[j] *= scale[j];
  });
  solver.enough = tolerance;

  // The switch counts steps that read the largest factor's entries, so cheaper ones count for less.
  Switch& patience = switches::steps_before_eliminating;
  const double stretch = effort_ * real(with_largest().entries()) / real(entries_in_product());
  double max_steps = 100 + (10 * real(core));
  if (!order_.is_final) max_steps = std::min(max_steps, (stretch * real(patience.limit())) + 1);
  const std::vector<double> solution =
      solver.solve(scaled, 0.0, 0.0, static_cast<Index>(max_steps), job);
  entries_read_ += solver.steps * entries_in_product();
  smallest = std::min(smallest, solver.smallest);
  for (Index j = 0; j < size; ++j) x[j] = solution[j] * scale[j];
  return !order_.is_final && patience.is_exceeded_by(std::ceil(real(solver.steps) / stretch));
}

LevelSystem::Solution LevelSystem::solve(std::vector<double> sums, double tolerance,
                                         double& smallest, Job& job) const {
  const SharedWeights& largest = shared_[0];
  double* const other_sums = sums.data() + first_[1];
  for (Index level = 0; level < first_[1]; ++level)
    largest.add_row(level, -sums[level] * inverse_totals_[level], other_sums);

  std::vector<double> b(other_sums, other_sums + others());
  std::vector<double> x(others());
  factor_.forward(b.data());
  const bool was_cut_short = solve_core(b.data(), tolerance, smallest, x.data(), job);
  factor_.backward(b.data(), x.data());
  if (has_eliminated()) {
    // The core's eigenvalues say nothing of the rest, so take the solution's Rayleigh quotient.
    double squares = 0;
    for (Index j = 0; j < others(); ++j) squares += totals_[first_[1] + j] * square(x[j]);
    const double curvature = dot(x.data(), other_sums, others());
    if (curvature > 0) smallest = std::min(smallest, curvature / squares);
  }

  std::vector<double>& effects = sums;
  for (Index level = 0; level < first_[1]; ++level)
    effects[level] = (sums[level] - largest.row_times(level, x.data())) / totals_[level];
  std::copy(x.begin(), x.end(), other_sums);
  return {std::move(effects), was_cut_short};
}

std::optional<Index> LevelSystem::rank(Job& job) {
  const double cycles = cycles_to_form(with_largest());
  if (cycles > kMaxCyclesForRank) return {};
  if (switches::work_for_dense_rank.is_exceeded_by(std::pow(real(others()), 3) / cycles)) {
    eliminate_more({}, job);
    if (length(order_.levels) == others()) return levels() - length(factor_.dependent());
  }
  const SparseMatrix sparse = is_formed_ ? whole_ : formed(job);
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
