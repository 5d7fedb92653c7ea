#include "effects/absorbed_effects.hpp"

#include <utility>

#include "data/checks.hpp"
#include "effects/level_means.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// One or two solves are usual, so a column that needs more than this many is not converging.
constexpr int kMaxSolves = 10;

// The weights times a power of two that brings the largest near 1. Empty if there are none.
void read_scaled_weights(const Dataset& data, std::vector<double>& weights) {
  const Index rows = data.weighted() ? data.rows() : 0;
  if (weights.empty()) reserve_large(weights, rows);
  weights.resize(rows);
  double largest = 0;
  for (Index row = 0; row < rows; row += kBlockRows) {
    const Index count = std::min(kBlockRows, rows - row);
    data.weights.read_column(row, count, 0, &weights[row]);
    for (Index i = row; i < row + count; ++i) {
      const bool is_usable = weights[i] >= 0 && weights[i] < kInfinity;
      if (!is_usable) weights[i] = checked_weight(data.weights, i);
    }
    largest = std::max(largest, largest_of(&weights[row], count));
  }
  // A level whose every weight underflowed would have no mean.
  const double scale = times_two_to(1.0, -safe_exponent(largest));
  for (double& weight : weights) weight = std::max(kMinSquare, weight * scale);
}

double norm_of_block(const double* block, Index count) {
  constexpr double kLeastSafeNorm = 1e-150;  // the squares of a smaller one may have underflowed
  const double norm = std::sqrt(dot(block, block, count));
  const bool is_in_range = norm > kLeastSafeNorm && norm < kInfinity;
  return is_in_range ? norm : safe_norm(block, count);
}

struct FactorInPass {
  const std::int32_t* level;  // of each row
  const DD* effects;
  double* sums;
};

// Some rows of a column, whose values are (hi + lo) * scale.
struct BlockInPass {
  Index first_row;
  Index rows;
  const double* hi;
  const double* lo;
  const double* weights;
  double* out;  // which may be `hi`
  double scale;
  double unit;  // 1 / scale
};

// Writes each value less its effects, and adds that to its levels' weighted sums. Returns the
// weighted sums of squares before and after. If it is exact, each result is rounded only once.
template <bool IsExact, class FactorList>
std::array<double, 2> subtract_in_block(const FactorList& factors, const BlockInPass block) {
  double before = 0;
  double after = 0;
  // Rows are often sorted by the largest factor, and each sum in memory would wait for the last.
  const FactorInPass& largest = factors[0];
  std::int32_t level = largest.level[block.first_row];
  double run = 0;
  for (Index i = 0; i < block.rows; ++i) {
    const Index row = block.first_row + i;
    const double weight = block.weights[i];
    double value = block.hi[i] * block.scale;
    before += value * (weight * value);
    if constexpr (IsExact) {
      double low = block.lo[i] * block.scale;
      for (const FactorInPass& factor : factors) {
        const DD effect = factor.effects[factor.level[row]];
        const DD difference = exact_sum(value, -effect.hi);
        value = difference.hi;
        low += difference.lo - effect.lo;
      }
      value += low;
    } else {
      for (const FactorInPass& factor : factors) value -= factor.effects[factor.level[row]].hi;
    }
    block.out[i] = value * block.unit;
    after += value * (weight * value);
    if (largest.level[row] != level) {
      largest.sums[level] += std::exchange(run, 0);
      level = largest.level[row];
    }
    run += weight * value;
    for (std::size_t f = 1; f < factors.size(); ++f)
      factors[f].sums[factors[f].level[row]] += weight * value;
  }
  largest.sums[level] += run;
  return {before, after};
}

// The usual numbers of factors get loops of a known length, which unroll.
template <bool IsExact>
std::array<double, 2> subtract_unrolled(const std::vector<FactorInPass>& all,
                                        const BlockInPass& block) {
  switch (all.size()) {
    case 1:
      return subtract_in_block<IsExact>(std::array{all[0]}, block);
    case 2:
      return subtract_in_block<IsExact>(std::array{all[0], all[1]}, block);
    case 3:
      return subtract_in_block<IsExact>(std::array{all[0], all[1], all[2]}, block);
    default:
      return subtract_in_block<IsExact>(all, block);
  }
}

}  // namespace

AbsorbedEffects::AbsorbedEffects(const AbsorbedFactors& factors, const Dataset& data)
    : factors_(factors),
      data_(data),
      values_(real(data.rows()) * real(data.columns()) * sizeof(double), "the demeaned columns"),
      columns_(data.columns()),
      epsilon_(data.columns()),
      kept_features_(data.X.cols()) {}

void AbsorbedEffects::sweep(const Dataset& data, Job& job, double tolerance) {
  data_ = data;
  kept_features_ = data.X.cols();
  read_scaled_weights(data, weights_);
  means_ = {};
  Index levels = 0;
  for (const Levels* factor : factors_.largest_first()) levels += factor->count();
  require_memory(real(levels) * real(data.columns()) * sizeof(DD), "the effects");
  const bool has_means = factors_.largest_first().size() == 1 && subtract_means(tolerance, job);
  if (has_means && converged()) return;
  if (!has_means) copy_columns(job);
  if (system_) system_->reweigh(weights_, job);
  LevelSystem& system =
      system_ ? *system_ : system_.emplace(factors_.largest_first(), weights_, job);
  while (true) {
    job.parallel_for(data.columns(), 100 * real(data.rows() * data.columns()), [&](Index col) {
      if (!columns_[col].converged) demean(col, system, tolerance, job);
    });
    const bool is_slow = std::any_of(columns_.begin(), columns_.end(),
                                     [](const Column& column) { return column.was_cut_short; });
    // Elimination also copes with weights that are too far apart for conjugate gradients.
    const bool needs_rescue = !converged() && !system.has_eliminated();
    if (!is_slow && !needs_rescue) return;
    system.eliminate_more(weights_, job);
  }
}

// The first solve for a single factor, which is all that most columns need. Returns false if some
// column's squares are out of range.
bool AbsorbedEffects::subtract_means(double tolerance, Job& job) {
  LevelMeans found(*factors_.largest_first()[0], data_, weights_, demeaned(0), job);
  for (Index col = 0; col < data_.columns(); ++col) {
    if (!is_moderate(found.whole_squares[col])) return false;
  }
  for (Index col = 0; col < data_.columns(); ++col) {
    const Remainder left{std::sqrt(found.squares[col]),
                         std::sqrt(found.whole_squares[col]),
                         std::sqrt(found.projections[col]),
                         {}};
    Column& column = columns_[col];
    column = {safe_exponent(left.whole_norm), {}};
    column.solves = 1;
    const bool was_read_exactly = !data_.column(col).may_have_long_integers() ||
                                  (weights_.empty() && left.whole_norm < 0x1p53);
    column.converged = was_read_exactly && left.norm > kExplained * left.whole_norm &&
                       left.projections <= tolerance * left.norm;
    if (column.converged) {
      set_epsilon(col, left);
      continue;
    }
    job.checkpoint();
    for (Index level = 0; level < found.means.rows(); ++level)
      column.effects.push_back({times_two_to(found.means[level][col], -column.exponent)});
  }
  means_ = std::move(found.means);
  return true;
}

// Reads the data once, by blocks of rows, however it is stored. A column's exponent is that of the
// largest norm of a block.
void AbsorbedEffects::copy_columns(Job& job) {
  constexpr Index kMaxParts = 8;
  const Index cols = data_.columns();
  const Index blocks = divide_up(data_.rows(), kBlockRows);
  const Index parts = std::min(kMaxParts, blocks);
  std::vector<Design> sources(cols);
  for (Index col = 0; col < cols; ++col) sources[col] = data_.column(col);
  Matrix<double> largest(parts, cols);
  job.parallel_for(parts, 4 * real(data_.rows() * cols), [&](Index part) {
    std::vector<double> norms(cols);
    for (Index block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      if (block % 16 == 0) job.checkpoint();
      const Index row = block * kBlockRows;
      const Index count = std::min(kBlockRows, data_.rows() - row);
      for (Index col = 0; col < cols; ++col) {
        sources[col].read_column(row, count, 0, demeaned(col) + row);
        norms[col] = std::max(norms[col], norm_of_block(demeaned(col) + row, count));
      }
    }
    std::copy(norms.begin(), norms.end(), largest[part]);
  });

  for (Index col = 0; col < cols; ++col) {
    double norm = 0;
    for (Index part = 0; part < parts; ++part) norm = std::max(norm, largest[part][col]);
    Column& column = columns_[col];
    const int change = column.exponent - safe_exponent(norm);
    if (change != 0) {
      for (DD& effect : column.effects) effect = times_two_to(effect, change);
    }
    column.exponent -= change;
    column.solves = 0;
    column.converged = false;
    column.is_copy = true;
  }
}

// Iterative refinement: each solve, in float64, is for what the effects so far have left. The
// effects add up in double-double.
void AbsorbedEffects::demean(Index col, const LevelSystem& system, double tolerance, Job& job) {
  Column& column = columns_[col];
  const bool is_loose = tolerance > kDemeaned;
  column.effects.resize(system.levels());
  Remainder left = subtract_effects(col, system, Pass::measure, job);
  const double whole_norm = left.whole_norm;
  if (!std::isfinite(whole_norm)) require_usable_values(data_, job);
  const bool is_no_worse_than_none = left.norm <= whole_norm;
  if (!is_no_worse_than_none) {
    column.effects.assign(system.levels(), DD{});
    column.smallest_eigenvalue = 1;
    left = subtract_effects(col, system, Pass::measure, job);
  }

  const auto is_explained = [&] { return left.norm <= kExplained * whole_norm; };
  const auto is_demeaned = [&] {
    return is_explained() || left.projections <= tolerance * left.norm;
  };
  const auto write = [&] {
    // Float64 will do if the tolerance leaves it the digits that the full one does.
    const auto can_round = [&] {
      return is_loose && tolerance * left.norm > kDemeaned * whole_norm;
    };
    if (can_round()) left = subtract_effects(col, system, Pass::write_roughly, job);
    if (!can_round()) left = subtract_effects(col, system, Pass::write, job);
  };
  // Small projections do not show that a solve which was cut short had come near the answer.
  if (left.norm < whole_norm && !column.was_cut_short && is_demeaned()) {
    write();
    column.converged = is_demeaned();
  }

  // A sum over a level has rounding error, which no effects can remove.
  const double rows_per_level = real(data_.rows()) / real(factors_.largest_first().back()->count());
  const double noise = std::max(kDemeaned / 10, kEpsilon * std::sqrt(rows_per_level));
  // A solve aims below the tolerance, as the norm will fall. The full one leaves digits to spare.
  const double aim = is_loose ? tolerance / 4 : kDemeaned / 100;
  // A long chain magnifies the rounding of the first sums into an error that the projections hide.
  const int min_solves = system.has_eliminated() && !is_loose ? 2 : 1;
  for (int solves = 1; !column.converged && solves <= kMaxSolves; ++solves) {
    const LevelSystem::Solution step =
        system.solve(left.level_sums, std::max(noise * left.projections, aim * left.norm),
                     column.smallest_eigenvalue, job);
    ++column.solves;
    for (Index level = 0; level < system.levels(); ++level)
      column.effects[level] += DD{step.effects[level]};
    column.was_cut_short = step.was_cut_short;
    if (column.was_cut_short) return;
    write();
    column.converged = solves >= min_solves && is_demeaned();
  }

  if (is_explained()) {
    std::fill_n(demeaned(col), data_.rows(), 0.0);
    epsilon_[col] = 0;
    return;
  }
  set_epsilon(col, left);
}

// The rank test allows for the column's own rounding, and for the effects that may be left in it.
void AbsorbedEffects::set_epsilon(Index col, const Remainder& left) {
  const double own_rounding = data_.column(col).epsilon(0) * left.whole_norm / left.norm;
  const double effects_left =
      4 * left.projections / (left.norm * std::sqrt(columns_[col].smallest_eigenvalue));
  epsilon_[col] = own_rounding + std::min(kMaxFactorError, effects_left);
}

AbsorbedEffects::Remainder AbsorbedEffects::subtract_effects(Index col, const LevelSystem& system,
                                                             Pass pass, Job& job) {
  Column& column = columns_[col];
  std::vector<double> sums(system.levels());
  std::vector<FactorInPass> factors;
  for (const Levels* factor : factors_.largest_first()) {
    const Index first = system.first_level(length(factors));
    factors.push_back({factor->of_row.data(), &column.effects[first], &sums[first]});
  }
  const Design source = data_.column(col);
  const bool has_low = pass == Pass::write && source.may_have_long_integers();
  std::array<double, kBlockRows> room;
  std::array<double, kBlockRows> lo{};
  std::array<double, kBlockRows> ones;
  ones.fill(1);
  double whole_squares = 0;
  double squares = 0;
  for (Index row = 0; row < data_.rows(); row += kBlockRows) {
    if (row % (64 * kBlockRows) == 0) job.checkpoint();
    const Index count = std::min(kBlockRows, data_.rows() - row);
    if (!column.is_copy) source.read_column(row, count, 0, room.data());
    if (has_low) source.read_column(row, count, 0, lo.data(), true);
    const BlockInPass block{row,
                            count,
                            column.is_copy ? demeaned(col) + row : room.data(),
                            lo.data(),
                            weights_.empty() ? ones.data() : &weights_[row],
                            pass == Pass::measure ? room.data() : demeaned(col) + row,
                            times_two_to(1.0, -column.exponent),
                            times_two_to(1.0, column.exponent)};
    const auto [before, after] = pass == Pass::write ? subtract_unrolled<true>(factors, block)
                                                     : subtract_unrolled<false>(factors, block);
    whole_squares += before;
    squares += after;
  }
  if (pass != Pass::measure) column.is_copy = false;
  const double projections = system.norm(sums);
  return {std::sqrt(squares), std::sqrt(whole_squares), projections, std::move(sums)};
}

Dataset AbsorbedEffects::within() const {
  const auto view = [&](Index first, Index count) {
    MatrixView columns(demeaned(first), data_.rows(), count, 1, data_.rows());
    columns.epsilon = &epsilon_[first];
    return columns;
  };
  Dataset data(view(0, kept_features_), view(data_.X.cols(), data_.y.cols()), data_.weights);
  data.grouping = data_.grouping;
  data.has_frequencies = data_.has_frequencies;
  data.frequencies = data_.frequencies;
  return data;
}

void AbsorbedEffects::keep_features(const std::vector<Index>& kept) {
  kept_features_ = length(kept);
  for (Index j = 0; j < kept_features_; ++j) {
    if (kept[j] == j) continue;
    std::copy_n(demeaned(kept[j]), data_.rows(), demeaned(j));
    epsilon_[j] = epsilon_[kept[j]];
  }
}

std::vector<std::vector<double>> AbsorbedEffects::effects_of(Index target,
                                                             const double* coef) const {
  const Column& y = columns_[data_.X.cols() + target];
  std::vector<DD> effects(std::max(means_.rows(), length(y.effects)));
  std::vector<double> of_means(data_.columns());
  const auto add = [&](Index col, double multiplier) {
    const Column& column = columns_[col];
    if (column.effects.empty()) {
      of_means[col] = times_two_to(multiplier, -y.exponent);
    } else {
      add_multiple(DD{times_two_to(multiplier, column.exponent - y.exponent)},
                   column.effects.data(), length(effects), effects.data());
    }
  };
  add(data_.X.cols() + target, 1);
  for (Index j = 0; j < data_.X.cols(); ++j) add(j, -coef[j]);
  for (Index level = 0; level < means_.rows(); ++level)
    effects[level] += DD{dot(means_[level], of_means.data(), length(of_means))};
  std::vector<std::vector<double>> by_factor = factors_.normalised(effects);
  for (std::vector<double>& factor : by_factor) {
    for (double& effect : factor) effect = times_two_to(effect, y.exponent);
  }
  return by_factor;
}

bool AbsorbedEffects::converged() const {
  return std::all_of(columns_.begin(), columns_.end(),
                     [](const Column& column) { return column.converged; });
}

Index AbsorbedEffects::solves() const {
  Index total = 0;
  for (const Column& column : columns_) total += column.solves;
  return total;
}

}  // namespace linregc
