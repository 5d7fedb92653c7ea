#include "models/absorb/absorb.hpp"

#include "data/checks.hpp"
#include "models/common/predict.hpp"
#include "moments/moments.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// The rows that are left once every row with a level to itself has gone, again and again.
std::vector<Index> without_singletons(const Factors& factors) {
  const Index rows = length(factors[0]->of_row);
  std::vector<std::vector<Index>> size;
  std::vector<std::vector<Index>> row_sum;  // which is the row, if a level has only one
  std::vector<Index> alone;
  for (const Levels* levels : factors) {
    size.push_back(levels->size);
    row_sum.emplace_back(levels->count());
    for (Index row = 0; row < rows; ++row) {
      row_sum.back()[levels->of_row[row]] += row;
      if (levels->size[levels->of_row[row]] == 1) alone.push_back(row);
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

Factors largest_first(const std::vector<Levels>& levels) {
  Factors factors;
  factors.reserve(levels.size());
  for (const Levels& each : levels) factors.push_back(&each);
  std::sort(factors.begin(), factors.end(), [](const Levels* a, const Levels* b) {
    return a->count() != b->count() ? a->count() > b->count() : a < b;
  });
  return factors;
}

std::vector<double> scaled_weights(const Dataset& data) {
  std::vector<double> weights(data.weighted() ? data.rows() : 0);
  double largest = 0;
  for (Index row = 0; row < length(weights); ++row)
    largest = std::max(largest, weights[row] = checked_weight(data.weights, row));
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

Absorbed::Absorbed(const UsedRows& rows, const std::vector<const Index*>& keys, Grouping& grouping,
                   Job& job)
    : data_(rows.data()),
      grouping_(grouping),
      weights_(scaled_weights(data_)),
      values_(real(data_.rows()) * real(data_.columns()) * sizeof(double), "the demeaned columns"),
      columns_(data_.columns()),
      epsilon_(data_.columns()),
      kept_features_(data_.X.cols()) {
  std::vector<std::optional<Levels>> found(keys.size());
  job.parallel_for(length(keys), 10 * real(data_.rows()),
                   [&](Index f) { found[f] = rows.levels(keys[f], job); });
  for (std::optional<Levels>& each : found) {
    if (each) levels_.push_back(std::move(*each));
  }
  factors_ = largest_first(levels_);
  const LevelSystem system(factors_, weights_, job);
  require_memory(real(system.levels()) * real(data_.columns()) * sizeof(DD), "the effects");
  count_parameters(job);
  job.parallel_for(data_.columns(), 100 * real(data_.rows() * data_.columns()),
                   [&](Index col) { demean(col, system, job); });
}

void Absorbed::count_parameters(Job& job) {
  grouping_.absorbed = rank_of_dummies(factors_, job);
  const bool has_singletons = std::any_of(levels_.begin(), levels_.end(), [](const Levels& each) {
    return std::count(each.size.begin(), each.size.end(), 1) > 0;
  });
  const std::vector<Index> left =
      has_singletons ? without_singletons(factors_) : std::vector<Index>();
  if (has_singletons && left.empty())
    throw InputError("the absorbed factors fit every row exactly; absorb fewer of them");
  grouping_.singletons = has_singletons ? data_.rows() - length(left) : 0;
  if (grouping_.clusters.empty()) return;

  std::vector<Levels> factors;
  std::vector<Levels> clusters;
  if (has_singletons) {
    grouping_.count_clusters_among(left, job);
    for (const Levels& each : levels_) factors.push_back(each.among(left, job));
    for (const Levels& each : grouping_.clusters) clusters.push_back(each.among(left, job));
  }
  const std::vector<Levels>& ways = has_singletons ? clusters : grouping_.clusters;
  Factors outside = has_singletons ? largest_first(factors) : factors_;
  const auto is_nested = [&](const Levels* factor) {
    return std::any_of(ways.begin(), ways.end(),
                       [&](const Levels& way) { return factor->is_nested_in(way); });
  };
  outside.erase(std::remove_if(outside.begin(), outside.end(), is_nested), outside.end());
  grouping_.absorbed_outside_clusters = outside.size() == factors_.size()
                                            ? grouping_.absorbed - grouping_.singletons
                                            : std::max<Index>(1, rank_of_dummies(outside, job));
}

// Writes the column less its effects so far, with one rounding, and sums that by level. Returns its
// norm.
double Absorbed::subtract_effects(Index col, const LevelSystem& system, std::vector<double>& sums,
                                  Job& job) const {
  const Column& column = columns_[col];
  const double scale = times_two_to(1.0, -column.exponent);
  const double unit = times_two_to(1.0, column.exponent);
  double* const out = static_cast<double*>(values_.data()) + (col * data_.rows());
  const bool has_low = holder(col).may_have_long_integers();
  std::array<double, kBlockRows> hi;
  std::array<double, kBlockRows> lo;
  std::array<double, kBlockRows> weighted;
  double squares = 0;
  sums.assign(system.levels(), 0.0);
  for (Index row = 0; row < data_.rows(); row += kBlockRows) {
    if (row % (64 * kBlockRows) == 0) job.checkpoint();
    const Index count = std::min(kBlockRows, data_.rows() - row);
    holder(col).read_column(row, count, place(col), hi.data());
    if (has_low) holder(col).read_column(row, count, place(col), lo.data(), true);
    for (Index i = 0; i < count; ++i) {
      hi[i] *= scale;
      lo[i] = has_low ? lo[i] * scale : 0;
    }
    for (Index f = 0; f < length(factors_) && !column.effects.empty(); ++f) {
      const DD* effects = &column.effects[system.first_level(f)];
      const std::int32_t* level = &factors_[f]->of_row[row];
      subtract_by_level(effects, level, count, hi.data(), lo.data());
    }
    for (Index i = 0; i < count; ++i) {
      hi[i] += lo[i];
      out[row + i] = hi[i] * unit;
      weighted[i] = weights_.empty() ? hi[i] : hi[i] * weights_[row + i];
    }
    squares += dot(hi.data(), weighted.data(), count);
    for (Index f = 0; f < length(factors_); ++f) {
      double* of_level = &sums[system.first_level(f)];
      const std::int32_t* level = &factors_[f]->of_row[row];
      for (Index i = 0; i < count; ++i) of_level[level[i]] += weighted[i];
    }
  }
  return std::sqrt(squares);
}

// Each round solves in float64 for what the effects so far, in double-double, have left.
void Absorbed::demean(Index col, const LevelSystem& system, Job& job) {
  constexpr int kMaxRounds = 10;
  Column& column = columns_[col];
  double* const out = static_cast<double*>(values_.data()) + (col * data_.rows());
  double largest = 0;
  for (Index row = 0; row < data_.rows(); row += kBlockRows) {
    const Index count = std::min(kBlockRows, data_.rows() - row);
    holder(col).read_column(row, count, place(col), out + row);
    const double size = std::sqrt(dot(out + row, out + row, count));
    largest =
        std::max(largest, size > 1e-150 && size < kInfinity ? size : safe_norm(out + row, count));
  }
  column.exponent = safe_exponent(largest);
  std::vector<double> sums;
  const double whole = subtract_effects(col, system, sums, job);
  if (!std::isfinite(whole)) require_usable_values(data_, job);
  column.effects.resize(system.levels());
  // A sum over a level has rounding that no effects can meet.
  const double noise = std::max(
      kDemeaned / 10, kEpsilon * std::sqrt(real(data_.rows()) / real(factors_.back()->count())));
  double left = whole;
  double smallest = 1;
  for (int round = 0; round < kMaxRounds && !column.converged; ++round) {
    const double enough = std::max(noise * system.norm(sums), kDemeaned / 100 * left);
    const std::vector<double> step = system.solve(sums, enough, smallest, job);
    for (Index level = 0; level < length(step); ++level) column.effects[level] += DD{step[level]};
    left = subtract_effects(col, system, sums, job);
    if (left <= kExplained * whole) {
      std::fill_n(out, data_.rows(), 0.0);
      column.converged = true;
      return;
    }
    column.converged = system.norm(sums) <= kDemeaned * left;
  }
  // The rank test allows for the column's own rounding, and for the effects that may be left in it.
  epsilon_[col] = (holder(col).epsilon(place(col)) * whole / left) +
                  std::min(kMaxFactorError, 4 * system.norm(sums) / (left * std::sqrt(smallest)));
}

Dataset Absorbed::within() const {
  const auto view = [&](Index first, Index count) {
    MatrixView columns(static_cast<const double*>(values_.data()) + (first * data_.rows()),
                       data_.rows(), count, 1, data_.rows());
    columns.epsilon = &epsilon_[first];
    return columns;
  };
  Dataset data(view(0, kept_features_), view(data_.X.cols(), data_.y.cols()), data_.weights);
  data.grouping = &grouping_;
  return data;
}

void Absorbed::keep_features(const std::vector<Index>& kept) {
  auto* const values = static_cast<double*>(values_.data());
  const Index rows = data_.rows();
  kept_features_ = length(kept);
  for (Index j = 0; j < kept_features_; ++j) {
    if (kept[j] == j) continue;
    std::copy_n(values + (kept[j] * rows), rows, values + (j * rows));
    epsilon_[j] = epsilon_[kept[j]];
  }
}

void Absorbed::add_effects(LeastSquaresFit& fit, Job& job) const {
  const Index d = data_.X.cols();
  fit.has_constant = true;
  fit.r2_within = fit.r2;
  const Design first_target = data_.y.column_range(0, 1);
  const Moments totals =
      compute_moments({first_target, data_.y, data_.weights}, Precision::float64, job);
  fit.effects.resize(levels_.size());
  for (Index f = 0; f < length(levels_); ++f) {
    for (const Index row : levels_[f].one_row)
      fit.effects[f].rows.push_back(data_.X.source_row(row));
  }
  for (Index t = 0; t < fit.targets(); ++t) {
    const Column& y = columns_[d + t];
    // sigma, unlike the mean square, cannot overflow.
    const double residual = totals.scaling.from_caller(
        times_two_to(fit.uncertainty.sigma[t], -totals.scaling.weight_exponent / 2), 1 + t);
    const double rss = std::isnan(residual) ? times_two_to(fit.in_sample_error[t],
                                                           -2 * totals.scaling.exponent[1 + t]) *
                                                  totals.weight.hi
                                            : square(residual) * real(fit.degrees_of_freedom);
    fit.r2[t] = r_squared(rss, totals.centred.diagonal(1 + t).hi);

    std::vector<DD> effects = y.effects;
    for (Index j = 0; j < d; ++j) {
      add_multiple(DD{-times_two_to(fit.coef[(t * d) + j], columns_[j].exponent - y.exponent)},
                   columns_[j].effects.data(), length(effects), effects.data());
    }
    // Each factor's first level is its base, but for the first factor, which holds the constant.
    std::vector<const DD*> own(levels_.size());
    const DD* next = effects.data();
    DD constant{};
    for (const Levels* factor : factors_) {
      own[factor - levels_.data()] = next;
      if (factor != levels_.data()) constant += *next;
      next += factor->count();
    }
    for (Index f = 0; f < length(levels_); ++f) {
      for (Index level = 0; level < levels_[f].count(); ++level) {
        const DD effect = own[f][level] + (f == 0 ? constant : -own[f][0]);
        fit.effects[f].values.push_back(times_two_to(effect.hi, y.exponent));
      }
    }
  }
  if (!std::all_of(columns_.begin(), columns_.end(),
                   [](const Column& each) { return each.converged; }))
    fit.warn(WarningKind::accuracy,
             "the absorbed effects did not converge; the weights may be too far apart");
}

}  // namespace linregc
