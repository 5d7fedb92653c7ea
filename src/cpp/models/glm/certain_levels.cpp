#include "models/glm/certain_levels.hpp"

#include "linalg/panel.hpp"

namespace linregc {

CertainLevels::CertainLevels(const UsedRows& rows, const std::vector<const Index*>& keys,
                             const Distribution& distribution, Job& job)
    : data_(rows.data()), keys_(keys) {
  std::vector<double> side(data_.rows());
  RowParts(data_.rows(), 1).for_each_block(0, job, [&](Index row, Index count) {
    data_.y.read_column(row, count, 0, &side[row]);
    for (Index i = row; i < row + count; ++i)
      side[i] = distribution.open_side(data_.trials.given() ? side[i] / data_.trials(i) : side[i]);
  });
  if (std::all_of(side.begin(), side.end(), [](double each) { return each == 0; })) return;
  for (const Index* column : keys) {
    factors_.push_back(rows.levels(column, job));
    effects_.emplace_back(factors_.back().count(), kNaN);
    precedence_.emplace_back(factors_.back().count());
  }
  is_certain.resize(data_.rows());
  // With two open sides, losing some rows can leave another level with only one kind.
  bool has_changed = true;
  Index searches = 0;
  while (has_changed) {
    has_changed = false;
    for (Index factor = 0; factor < length(factors_); ++factor) {
      has_changed = mark_levels(factor, side, job) || has_changed;
      rank_new_levels(factor, ++searches);
    }
    has_changed = has_changed && distribution.is_binomial() && factors_.size() > 1;
  }
  if (std::find(is_certain.begin(), is_certain.end(), true) == is_certain.end()) is_certain.clear();
}

// Returns whether it found any.
bool CertainLevels::mark_levels(Index factor, const std::vector<double>& side, Job& job) {
  job.checkpoint();
  const Levels& levels = factors_[factor];
  std::vector<double> rows(levels.count());
  std::vector<double> sides(levels.count());
  // A level whose own rows all lie on one side is certain, whatever other factors say of them.
  std::vector<double> all_sides(levels.count());
  for (Index row = 0; row < data_.rows(); ++row) {
    const Index level = levels.of_row[row];
    all_sides[level] += side[row];
    if (is_certain[row]) continue;
    ++rows[level];
    sides[level] += side[row];
  }
  bool found = false;
  for (Index level = 0; level < levels.count(); ++level) {
    if (std::abs(all_sides[level]) == real(levels.size[level]))
      effects_[factor][level] = all_sides[level] * kInfinity;
    if (rows[level] == 0 || std::abs(sides[level]) < rows[level]) continue;
    effects_[factor][level] = sides[level] * kInfinity;
    found = true;
  }
  for (Index row = 0; row < data_.rows() && found; ++row) {
    if (std::isinf(effects_[factor][levels.of_row[row]])) is_certain[row] = true;
  }
  return found;
}

// A level that is found later is certain only in the rows that the earlier ones have left.
void CertainLevels::rank_new_levels(Index factor, Index searches) {
  for (Index level = 0; level < factors_[factor].count(); ++level) {
    if (std::isinf(effects_[factor][level]) && precedence_[factor][level] == 0)
      precedence_[factor][level] = 1 / real(searches);
  }
}

void CertainLevels::add_effects(LikelihoodFit& fit) const {
  if (is_certain.empty()) return;
  std::vector<Index> places;  // of the fitted levels, among all those of one factor after another
  Index width = 0;
  for (Index factor = 0; factor < length(factors_); ++factor) {
    const Levels& levels = factors_[factor];
    Effects all{{}, effects_[factor]};
    for (const Index row : levels.one_row) all.rows.push_back(data_.X.source_row(row));
    const Effects& fitted = fit.effects[factor];
    for (Index k = 0; k < length(fitted.rows); ++k) {
      const Index level =
          std::lower_bound(levels.keys.begin(), levels.keys.end(), keys_[factor][fitted.rows[k]]) -
          levels.keys.begin();
      all.values[level] = fitted.values[k];
      places.push_back(width + level);
    }
    width += levels.count();
    fit.precedence.insert(fit.precedence.end(), precedence_[factor].begin(),
                          precedence_[factor].end());
    fit.effects[factor] = std::move(all);
  }
  const Index fitted_width = length(places);
  std::vector<double> parts(length(fit.separate_parts) / fitted_width * width);
  for (Index k = 0; k < length(fit.separate_parts); ++k)
    parts[(k / fitted_width * width) + places[k % fitted_width]] = fit.separate_parts[k];
  fit.separate_parts = std::move(parts);
}

}  // namespace linregc
