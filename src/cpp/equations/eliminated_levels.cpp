#include "equations/eliminated_levels.hpp"

namespace linregc {

EliminatedLevels::EliminatedLevels(const Moments& moments, bool fit_intercept,
                                   const std::vector<double>& penalty, const RankTest& test)
    : reciprocal_root(moments.levels.range.count),
      moments_(moments),
      products_(moments.levels),
      fit_intercept_(fit_intercept),
      reciprocal_(reciprocal_root.size()),
      scaled_sums_(reciprocal_root.size()) {
  const LevelRange& range = products_.range;
  for (Index level = 0; level < range.count; ++level) {
    const DD diagonal =
        products_.squares[level] + DD{penalty.empty() ? 0 : penalty[range.first + level]};
    (diagonal.hi > 0 ? taken : empty).push_back(level);
    if (!(diagonal.hi > 0)) continue;
    reciprocal_root[level] = DD{1} / square_root(diagonal);
    reciprocal_[level] = reciprocal_root[level] * reciprocal_root[level];
    scaled_sums_[level] = products_.sums[level] * reciprocal_root[level];
  }
  remaining_weight = moments.weight - dot(scaled_sums_, scaled_sums_);
  if (fit_intercept) leave_out_base(test);

  std::vector<DD> shares(range.count);
  for (const Index level : taken) shares[level] = share_of_constant(level);
  with_constant_ = products_.transposed_times(shares);
  from_origin_.resize(with_constant_.size());
  for (Index place = 0; place < length(with_constant_); ++place) {
    with_constant_[place] =
        (moments.weight * moments.from_origin(place, true)) - with_constant_[place];
    from_origin_[place] =
        fit_intercept ? with_constant_[place] / remaining_weight : DD{-products_.origin[place]};
  }
}

// The rank test, for the combination of the levels that is nearest to the constant. Float64's
// tolerance does not apply, since this part is never in float64.
void EliminatedLevels::leave_out_base(const RankTest& test) {
  if (taken.empty()) return;
  const auto is_lighter = [&](Index a, Index b) {
    return std::abs(scaled_sums_[a].hi) < std::abs(scaled_sums_[b].hi);
  };
  const auto heaviest = std::max_element(taken.begin(), taken.end(), is_lighter);
  const Index col = products_.range.first + *heaviest;
  const double rounding = test.rounding[col] > 0 ? moments_.epsilon[col] : 0;
  const double tolerance =
      std::max(std::min(test.tolerance, kRankTolerance), moments_.resolution());
  const bool is_kept = std::count(test.kept.begin(), test.kept.end(), col) > 0;
  if (remaining_weight.hi > (is_kept ? 0 : square(tolerance + rounding) * moments_.weight.hi))
    return;
  base = *heaviest;
  taken.erase(heaviest);
  remaining_weight += scaled_sums_[base] * scaled_sums_[base];
  reciprocal_root[base] = {};
  reciprocal_[base] = {};
  scaled_sums_[base] = {};
}

// A level's products are a sparse row r, and take r r^T / D away.
void EliminatedLevels::subtract_products(Index first, Index last, SymmetricMatrix& sums,
                                         Job& job) const {
  // At so many, whole vectors cost as much as single entries.
  constexpr Index kPlacesForEachEntry = 16;
  const Index size = sums.rows();
  std::vector<DD> row(size);
  for (Index level = first; level < last; ++level) {
    if (level % 16 == 0) job.checkpoint();
    if (reciprocal_[level].hi == 0) continue;
    const std::int32_t* const begin = products_.places.data() + products_.starts[level];
    const std::int32_t* const end =
        std::lower_bound(begin, products_.places.data() + products_.starts[level + 1], size);
    for (const std::int32_t* place = begin; place < end; ++place) {
      const Index at = place - products_.places.data();
      row[*place] = {products_.high[at], products_.low[at]};
      const DD multiplier = -(row[*place] * reciprocal_[level]);
      if (kPlacesForEachEntry * (place - begin) > *place) {
        sums.add_to_row(*place, multiplier, row.data());
        continue;
      }
      DD* const to = sums[*place];
      for (const std::int32_t* other = begin; other <= place; ++other)
        to[*other] += multiplier * row[*other];
    }
    for (const std::int32_t* place = begin; place < end; ++place) row[*place] = {};
  }
}

void EliminatedLevels::subtract_rounded_products(Index first, Index last, SymmetricMatrix& sums,
                                                 Job& job) const {
  const Index size = sums.rows();
  const std::int32_t* const places = products_.places.data();
  const double* const values = products_.high.data();
  Matrix<double> rounded(size, size);
  for (Index level = first; level < last; ++level) {
    if (level % 16 == 0) job.checkpoint();
    const Index begin = products_.starts[level];
    for (Index at = begin; at < products_.starts[level + 1] && places[at] < size; ++at) {
      const double multiplier = values[at] * reciprocal_[level].hi;
      double* const to = rounded[places[at]];
      for (Index other = begin; other <= at; ++other)
        to[places[other]] -= multiplier * values[other];
    }
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) sums[i][j] = {rounded[i][j]};
  }
}

SymmetricMatrix EliminatedLevels::remainder(Precision precision, Job& job) const {
  const Index levels = products_.range.count;
  const Index size = moments_.features - levels;
  const Index entries = length(products_.places);
  // Each part has a matrix to clear and to add.
  constexpr Index kMaxParts = 16;
  const Index parts =
      std::clamp<Index>(entries / (64 * (size + 64)), 1,
                        std::clamp<Index>(1'000'000 / ((size * size) + 1), 2, kMaxParts));
  std::vector<SymmetricMatrix> sums(parts);
  job.parallel_for(parts, real(entries) * real(size + 20), [&](Index part) {
    sums[part] = SymmetricMatrix(size);
    const Index first = levels * part / parts;
    const Index last = levels * (part + 1) / parts;
    if (precision == Precision::float64) {
      subtract_rounded_products(first, last, sums[part], job);
    } else {
      subtract_products(first, last, sums[part], job);
    }
  });

  // With m for with_constant_, T' for the remaining weight and c for the centre, those products
  // about the origin become, about the centre: less m c^T, less c m^T, plus T' c c^T.
  std::vector<DD> mean(size);
  for (Index place = 0; place < size; ++place) mean[place] = moments_.from_origin(place, true);
  SymmetricMatrix& total = sums[0];
  job.for_each_row(size, 4 * square(real(size)), [&](Index i) {
    for (Index part = 1; part < parts; ++part) add_multiple(DD{1}, sums[part][i], i + 1, total[i]);
    add_multiple(DD{1}, moments_.centred[i], i + 1, total[i]);
    total.add_to_row(i, moments_.weight * mean[i], mean.data());
    total.add_to_row(i, (remaining_weight * from_origin_[i]) - with_constant_[i],
                     from_origin_.data());
    total.add_to_row(i, -from_origin_[i], with_constant_.data());
  });
  return std::move(total);
}

// With u for scaled_sums_, this is (I - u u^T / T)^(-1/2).
void EliminatedLevels::centre_root(std::vector<DD>& by_level) const {
  if (!fit_intercept_) return;
  const DD root = square_root(remaining_weight);
  const DD multiplier =
      dot(scaled_sums_, by_level) / (root * (root + square_root(moments_.weight)));
  add_multiple(multiplier, scaled_sums_.data(), length(by_level), by_level.data());
}

void EliminatedLevels::forward(std::vector<DD>& by_level) const {
  for (Index level = 0; level < length(by_level); ++level)
    by_level[level] = by_level[level] * reciprocal_root[level];
  centre_root(by_level);
}

void EliminatedLevels::backward(std::vector<DD>& by_level) const {
  centre_root(by_level);
  for (Index level = 0; level < length(by_level); ++level)
    by_level[level] = by_level[level] * reciprocal_root[level];
}

DD EliminatedLevels::centre(Index col) const {
  const LevelRange& range = products_.range;
  if (!range.contains(col))
    return DD{products_.origin[range.place_of(col)]} + from_origin_[range.place_of(col)];
  return col - range.first == base ? products_.sums[base] / remaining_weight : DD{};
}

std::vector<DD> EliminatedLevels::regress(const std::vector<DD>& by_place) const {
  std::vector<DD> coef = products_.times(by_place);
  add_multiple(-dot(from_origin_, by_place), products_.sums.data(), length(coef), coef.data());
  for (Index level = 0; level < length(coef); ++level)
    coef[level] = coef[level] * reciprocal_[level];
  return coef;
}

Matrix<double> EliminatedLevels::regress(const Matrix<double>& by_place, Job& job) const {
  const Index width = by_place.cols();
  std::vector<double> at_centre(width);
  for (Index place = 0; place < by_place.rows(); ++place)
    add_multiple(from_origin_[place].hi, by_place[place], width, at_centre.data());
  Matrix<double> coef(products_.range.count, width);
  job.for_each_row(coef.rows(), real(length(products_.places)) * real(width) / 4, [&](Index level) {
    double* const out = coef[level];
    const double reciprocal = reciprocal_[level].hi;
    for (Index at = products_.starts[level]; at < products_.starts[level + 1]; ++at)
      add_multiple(products_.high[at] * reciprocal, by_place[products_.places[at]], width, out);
    add_multiple(-products_.sums[level].hi * reciprocal, at_centre.data(), width, out);
  });
  return coef;
}

}  // namespace linregc
