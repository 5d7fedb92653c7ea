#include "effects/absorbed_effects.hpp"

#include <utility>

#include "data/checks.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// One or two solves are usual, so a column that needs more than this many is not converging.
constexpr int kMaxSolves = 10;

// The weights times a power of two that brings the largest near 1. Empty if there are none.
std::vector<double> scaled_weights(const Dataset& data) {
  std::vector<double> weights(data.weighted() ? data.rows() : 0);
  double largest = 0;
  for (Index row = 0; row < length(weights); ++row) {
    weights[row] = checked_weight(data.weights, row);
    largest = std::max(largest, weights[row]);
  }
  // A level whose every weight underflowed would have no mean.
  for (double& weight : weights)
    weight = std::max(kMinSquare, times_two_to(weight, -safe_exponent(largest)));
  return weights;
}

// Takes the effect of its level from each hi + lo.
void subtract_by_level(const DD* effects, const std::int32_t* level, Index count, double* hi,
                       double* lo) {
  for (Index i = 0; i < count; ++i) {
    const DD difference = exact_sum(hi[i], -effects[level[i]].hi);
    hi[i] = difference.hi;
    lo[i] += difference.lo - effects[level[i]].lo;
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

void AbsorbedEffects::sweep(const Dataset& data, Job& job) {
  data_ = data;
  kept_features_ = data.X.cols();
  weights_ = scaled_weights(data);
  const LevelSystem system(factors_.largest_first(), weights_, job);
  require_memory(real(system.levels()) * real(data.columns()) * sizeof(DD), "the effects");
  job.parallel_for(data.columns(), 100 * real(data.rows() * data.columns()),
                   [&](Index col) { demean(col, system, job); });
}

// Iterative refinement: each solve, in float64, is for what the effects so far have left. The
// effects add up in double-double.
void AbsorbedEffects::demean(Index col, const LevelSystem& system, Job& job) {
  const Column last = std::exchange(columns_[col], Column{exponent_of(col)});
  Column& column = columns_[col];
  Remainder left = subtract_effects(col, system, job);
  const double whole_norm = left.norm;
  if (!std::isfinite(whole_norm)) require_usable_values(data_, job);

  const auto is_explained = [&] { return left.norm <= kExplained * whole_norm; };
  const auto is_demeaned = [&] {
    return is_explained() || system.norm(left.level_sums) <= kDemeaned * left.norm;
  };

  // Start from the last sweep's effects, if they leave less than no effects do.
  if (!last.effects.empty()) {
    column.effects = last.effects;
    for (DD& effect : column.effects)
      effect = times_two_to(effect, last.exponent - column.exponent);
    Remainder warm = subtract_effects(col, system, job);
    if (warm.norm < whole_norm) {
      left = std::move(warm);
      column.smallest_eigenvalue = last.smallest_eigenvalue;
      column.converged = is_demeaned();
    } else {
      column.effects.clear();
    }
  }
  column.effects.resize(system.levels());

  // A sum over a level has rounding error, which no effects can remove.
  const double rows_per_level = real(data_.rows()) / real(factors_.largest_first().back()->count());
  const double noise = std::max(kDemeaned / 10, kEpsilon * std::sqrt(rows_per_level));
  while (!column.converged && column.solves < kMaxSolves) {
    const double tolerance =
        std::max(noise * system.norm(left.level_sums), kDemeaned / 100 * left.norm);
    const std::vector<double> step =
        system.solve(left.level_sums, tolerance, column.smallest_eigenvalue, job);
    ++column.solves;
    for (Index level = 0; level < length(step); ++level) column.effects[level] += DD{step[level]};
    left = subtract_effects(col, system, job);
    column.converged = is_demeaned();
  }

  if (is_explained()) {
    std::fill_n(demeaned(col), data_.rows(), 0.0);
    epsilon_[col] = 0;
    return;
  }
  // The rank test allows for the column's own rounding, and for the effects that may be left in it.
  const double own_rounding = data_.column(col).epsilon(0) * whole_norm / left.norm;
  const double effects_left =
      4 * system.norm(left.level_sums) / (left.norm * std::sqrt(column.smallest_eigenvalue));
  epsilon_[col] = own_rounding + std::min(kMaxFactorError, effects_left);
}

// The exponent of the largest norm of a block of the column. It overwrites the demeaned column.
int AbsorbedEffects::exponent_of(Index col) {
  constexpr double kLeastSafeNorm = 1e-150;  // the squares of a smaller one may have underflowed
  const Design source = data_.column(col);
  double largest = 0;
  for (Index row = 0; row < data_.rows(); row += kBlockRows) {
    const Index count = std::min(kBlockRows, data_.rows() - row);
    double* const block = demeaned(col) + row;
    source.read_column(row, count, 0, block);
    const double norm = std::sqrt(dot(block, block, count));
    const bool is_in_range = norm > kLeastSafeNorm && norm < kInfinity;
    largest = std::max(largest, is_in_range ? norm : safe_norm(block, count));
  }
  return safe_exponent(largest);
}

// Writes the column less its effects so far, with one rounding.
AbsorbedEffects::Remainder AbsorbedEffects::subtract_effects(Index col, const LevelSystem& system,
                                                             Job& job) {
  const Factors& factors = factors_.largest_first();
  const Design source = data_.column(col);
  const Column& column = columns_[col];
  const double scale = times_two_to(1.0, -column.exponent);
  const double unit = times_two_to(1.0, column.exponent);
  double* const out = demeaned(col);
  const bool has_low = source.may_have_long_integers();
  std::array<double, kBlockRows> hi;
  std::array<double, kBlockRows> lo;
  std::array<double, kBlockRows> weighted;
  double squares = 0;
  std::vector<double> sums(system.levels());
  for (Index row = 0; row < data_.rows(); row += kBlockRows) {
    if (row % (64 * kBlockRows) == 0) job.checkpoint();
    const Index count = std::min(kBlockRows, data_.rows() - row);
    source.read_column(row, count, 0, hi.data());
    if (has_low) source.read_column(row, count, 0, lo.data(), true);
    for (Index i = 0; i < count; ++i) {
      hi[i] *= scale;
      lo[i] = has_low ? lo[i] * scale : 0;
    }
    if (!column.effects.empty()) {
      for (Index f = 0; f < length(factors); ++f) {
        const DD* effects = &column.effects[system.first_level(f)];
        const std::int32_t* level = &factors[f]->of_row[row];
        subtract_by_level(effects, level, count, hi.data(), lo.data());
      }
    }
    for (Index i = 0; i < count; ++i) {
      hi[i] += lo[i];
      out[row + i] = hi[i] * unit;
      weighted[i] = weights_.empty() ? hi[i] : hi[i] * weights_[row + i];
    }
    squares += dot(hi.data(), weighted.data(), count);
    for (Index f = 0; f < length(factors); ++f) {
      double* of_level = &sums[system.first_level(f)];
      const std::int32_t* level = &factors[f]->of_row[row];
      for (Index i = 0; i < count; ++i) of_level[level[i]] += weighted[i];
    }
  }
  return {std::sqrt(squares), std::move(sums)};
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
  std::vector<DD> effects = y.effects;
  for (Index j = 0; j < data_.X.cols(); ++j) {
    const double scaled_coef = times_two_to(coef[j], columns_[j].exponent - y.exponent);
    add_multiple(DD{-scaled_coef}, columns_[j].effects.data(), length(effects), effects.data());
  }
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
