#include "moments/moments.hpp"

#include "data/levels.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// Makes the sums of the other columns into those of them all.
void add_levels(LevelProducts levels, Scaling scaling, CentredSums& sums) {
  Moments& m = sums.moments;
  const LevelRange range = levels.range;
  m.features += range.count;
  m.scaling = std::move(scaling);
  m.epsilon.resize(m.scaling.shift.size());
  m.offset.insert(m.offset.begin() + range.first, range.count, DD{});
  const DD fraction = DD{1} / m.weight;
  for (Index level = 0; level < range.count && m.rows > 0; ++level) {
    m.offset[range.first + level] = levels.sums[level] * fraction;
    const double squares = levels.squares[level].hi;
    sums.in_range = sums.in_range && (squares == 0 || is_moderate(squares * fraction.hi));
  }
  m.levels = std::move(levels);
}

CentredSums sum_with_scaling(const Dataset& data, Scaling scaling, Precision precision, Job& job) {
  const LevelRange& range = data.levels;
  std::fill_n(scaling.shift.begin() + range.first, range.count, 0.0);
  CrossProducts products = cross_products(data, scaling, precision, job);
  if (range.is_empty())
    return centre_sums(products.sums, std::move(scaling), data.X.cols(), products.rows, precision,
                       job);
  Scaling of_others{range.without_levels(scaling.exponent), range.without_levels(scaling.shift),
                    scaling.weight_exponent};
  CentredSums sums = centre_sums(products.sums, std::move(of_others), data.X.cols() - range.count,
                                 products.rows, precision, job);
  add_levels(std::move(products.levels), std::move(scaling), sums);
  return sums;
}

// A column whose sampled values were all zero has no scale, so its squares may have underflowed.
bool lost_a_column(const Dataset& data, const Moments& m, Job& job) {
  std::vector<bool> silent(m.columns());
  for (Index j = 0; j < m.columns(); ++j)
    silent[j] = m.centred_squares(j) == 0 && m.scaling.shift[j] == 0;
  if (std::find(silent.begin(), silent.end(), true) == silent.end()) return false;
  return has_nonzero(data, silent, job);
}

// A column of zeros has no scale of its own.
int exponent_of(const Moments& m, Index column) {
  const bool is_zero = m.centred_squares(column) == 0 && m.mean(column).hi == 0;
  return is_zero ? kMinNormalExponent : m.scaling.exponent[column];
}

// One side of a merge, and the powers of two that bring it to the units of the result.
struct MergedSide {
  const LevelProducts& levels;
  const std::vector<int>& drop;
  int weight_drop;

  [[nodiscard]] double origin(Index place) const {
    return times_two_to(levels.origin[place], drop[levels.range.column_at(place)]);
  }
};

LevelProducts merge_levels(const MergedSide& heavier, const MergedSide& lighter) {
  LevelProducts merged;
  const LevelRange range = merged.range = heavier.levels.range;
  std::vector<std::pair<Index, DD>> moved;  // the places whose origins differ, and by how much
  for (Index place = 0; place < length(heavier.levels.origin); ++place) {
    merged.origin.push_back(heavier.origin(place));
    const DD gap = exact_sum(lighter.origin(place), -heavier.origin(place));
    if (gap.hi != 0) moved.emplace_back(place, gap);
  }
  std::vector<DD> by_place(merged.origin.size());
  for (Index level = 0; level < range.count; ++level) {
    DD total{};
    DD squares{};
    for (const MergedSide* side : {&heavier, &lighter}) {
      const LevelProducts& from = side->levels;
      const int drop = side->weight_drop + side->drop[range.first + level];
      const DD sum = times_two_to(from.sums[level], drop);
      total += sum;
      squares += times_two_to(from.squares[level], drop + side->drop[range.first + level]);
      for (Index at = from.starts[level]; at < from.starts[level + 1]; ++at)
        by_place[from.places[at]] += times_two_to(
            DD{from.high[at], from.low[at]}, drop + side->drop[range.column_at(from.places[at])]);
      if (side == &heavier) continue;
      for (const auto& [place, gap] : moved) by_place[place] += sum * gap;
    }
    merged.append(total, squares, by_place);
  }
  return merged;
}

}  // namespace

SymmetricMatrix Moments::products_about_zero() const {
  SymmetricMatrix products(features);
  std::vector<DD> means(features);
  for (Index i = 0; i < features; ++i) {
    means[i] = mean(i);
    std::copy_n(centred[i], i + 1, products[i]);
    products.add_to_row(i, weight * means[i], means.data());
  }
  return products;
}

bool Moments::has_zero_product(Index i, Index j) const {
  // The sums' error, with room for that of centring them and of many merges.
  constexpr double kTolerance = 256 * kDoubleDoubleError;
  return std::abs(product(i, j, false).hi) <= kTolerance * uncentred_norm(i) * uncentred_norm(j);
}

DD Moments::from_origin(Index place, bool is_mean) const {
  const Index col = levels.range.column_at(place);
  return is_mean ? exact_sum(scaling.shift[col], -levels.origin[place]) + offset[col]
                 : DD{-levels.origin[place]};
}

DD Moments::product_beside_levels(Index i, Index j, bool about_means) const {
  const LevelRange& range = levels.range;
  if (range.contains(j)) std::swap(i, j);
  if (!range.contains(i)) {
    const DD entry = centred(range.place_of(i), range.place_of(j));
    return about_means ? entry : entry + (weight * mean(i) * mean(j));
  }
  const Index level = i - range.first;
  if (!range.contains(j)) {
    const Index place = range.place_of(j);
    return levels.cross(level, place) - (levels.sums[level] * from_origin(place, about_means));
  }
  const DD about_zero = i == j ? levels.squares[level] : DD{};
  return about_means ? about_zero - (levels.sums[level] * mean(j)) : about_zero;
}

std::vector<DD> Moments::others_times_levels(const std::vector<DD>& by_level,
                                             bool about_means) const {
  std::vector<DD> products = levels.transposed_times(by_level);
  const DD sum = dot(levels.sums, by_level);
  for (Index place = 0; place < length(products); ++place)
    products[place] -= sum * from_origin(place, about_means);
  return products;
}

std::vector<DD> Moments::levels_times_others(const std::vector<DD>& by_place,
                                             bool about_means) const {
  std::vector<DD> products = levels.times(by_place);
  DD centre{};
  for (Index place = 0; place < length(by_place); ++place)
    centre += by_place[place] * from_origin(place, about_means);
  add_multiple(-centre, levels.sums.data(), length(products), products.data());
  return products;
}

// v and the target go by their places in `centred`.
std::vector<DD> Moments::centred_times(const std::vector<DD>& v, Index target) const {
  const Index size = centred.leading();
  std::vector<DD> products(v.size());
  centred.multiply(v.data(), size, products.data());
  if (target >= 0) {
    add_multiple(v[size], centred[target], size, products.data());
    products[size] = dot(centred[target], v.data(), size + 1);
  }
  return products;
}

std::vector<DD> Moments::centred_times_beside_levels(const std::vector<DD>& v, Index target) const {
  const LevelRange& range = levels.range;
  const Index others = features - range.count;
  const Index target_place = target < 0 ? -1 : range.place_of(target);
  const auto first_level = v.begin() + range.first;
  const std::vector<DD> by_level(first_level, first_level + range.count);
  std::vector<DD> of_others(v.begin(), first_level);
  of_others.insert(of_others.end(), first_level + range.count, v.end());
  std::vector<DD> by_place(centred.rows());
  std::copy_n(of_others.begin(), others, by_place.begin());
  if (target >= 0) by_place[target_place] = v.back();

  std::vector<DD> products = centred_times(of_others, target_place);
  const std::vector<DD> from_levels = others_times_levels(by_level, true);
  add_multiple(DD{1}, from_levels.data(), others, products.data());
  if (target >= 0) products.back() += from_levels[target_place];

  std::vector<DD> of_levels = levels_times_others(by_place, true);
  for (Index level = 0; level < range.count; ++level)
    of_levels[level] += levels.squares[level] * by_level[level];
  add_multiple(-(dot(levels.sums, by_level) / weight), levels.sums.data(), range.count,
               of_levels.data());
  products.insert(products.begin() + range.first, of_levels.begin(), of_levels.end());
  return products;
}

std::vector<DD> Moments::times(const std::vector<DD>& v, bool about_means, Index target) const {
  std::vector<DD> products =
      has_levels() ? centred_times_beside_levels(v, target) : centred_times(v, target);
  if (about_means) return products;
  const auto mean_of = [&](Index j) { return mean(j < features ? j : target); };
  DD sum{};
  for (Index j = 0; j < length(v); ++j) sum += v[j] * mean_of(j);
  for (Index j = 0; j < length(v); ++j) products[j] += weight * sum * mean_of(j);
  return products;
}

void Moments::take_weights_as_frequencies() {
  const double total = times_two_to(weight.hi, scaling.weight_exponent);
  require_countable(total);
  rows = std::llround(total);
  log_weights = 0;
}

void Moments::set_target_epsilon(Index col, double of_type, int typical) {
  const double usual = times_two_to(2 * std::sqrt(weight.hi), typical - scaling.exponent[col]);
  epsilon[col] = of_type * std::min(1.0, usual / uncentred_norm(col));
}

CentredSums centre_sums(const SymmetricMatrix& sums, Scaling scaling, Index features, Index rows,
                        Precision precision, Job& job) {
  const Index p = sums.rows() - 1;
  CentredSums result{Moments(features, p)};
  Moments& m = result.moments;
  m.rows = rows;
  m.scaling = std::move(scaling);
  m.weight = sums[0][0];
  if (rows == 0) return result;
  result.in_range = is_moderate(m.weight.hi);
  const DD fraction = DD{1} / m.weight;
  for (Index i = 0; i < p; ++i) m.offset[i] = sums[i + 1][0] * fraction;
  job.for_each_row(p, 2 * real(p) * real(features), [&](Index i) {
    std::copy_n(sums[i + 1] + 1, m.centred.width(i) + 1, m.centred[i]);
    m.centred.add_to_row(i, -sums[i + 1][0], m.offset.data());
  });
  for (Index i = 0; i < p; ++i) {
    const double about_shift = sums.diagonal(i + 1).hi;
    if (about_shift == 0) continue;
    result.in_range = result.in_range && is_moderate(about_shift * fraction.hi);
    result.cancellation = std::max(
        result.cancellation, about_shift / std::max(m.centred.diagonal(i).hi, 1e-9 * about_shift));
  }
  m.precision = precision;
  m.error =
      result.cancellation * (precision == Precision::float64 ? kFloat64Error : kDoubleDoubleError);
  return result;
}

Moments compute_moments(const Dataset& data, Precision precision, Job& job) {
  if (data.X.is_sparse()) precision = Precision::double_double;
  CentredSums pass = sum_with_scaling(data, guess_scaling(data, precision, job), precision, job);
  // A NaN, an infinity or a negative weight puts the sums out of range too.
  if (!pass.in_range || pass.cancellation > kMaxCancellation ||
      lost_a_column(data, pass.moments, job)) {
    require_usable_values(data, job);
    pass = {};
    pass = sum_with_scaling(data, survey_scaling(data, precision, job), precision, job);
  }
  Moments& m = pass.moments;
  m.absorbed = data.grouping == nullptr ? 0 : data.grouping->absorbed;
  m.log_weights = sum_log_weights(data, job);
  // A level's sum takes its rows one at a time, so its roundings add up like a random walk.
  if (data.X.is_sparse()) m.error *= 1 + (std::sqrt(real(m.rows)) / 400);
  if (data.frequencies.given()) {
    m.rows = count_repeated_rows(data, job);
  } else if (data.has_frequencies) {
    m.take_weights_as_frequencies();
  }

  for (Index j = 0; j < m.features; ++j) m.epsilon[j] = data.X.epsilon(j);
  for (Index j = m.features; j < m.columns(); ++j)
    m.set_target_epsilon(j, std::max(kEpsilon, data.y.epsilon(j - m.features)),
                         typical_exponent(data, j));
  return std::move(m);
}

Scaling exact_scaling(const Moments& moments) {
  Scaling scaling = moments.scaling;
  for (Index j = 0; j < moments.columns(); ++j) {
    scaling.shift[j] =
        moments.levels.range.contains(j)
            ? 0
            : choose_shift(moments.mean(j).hi, moments.deviation(j), Precision::double_double);
  }
  return scaling;
}

void find_exact_features(const Dataset& data, Moments& moments, Job& job) {
  const std::vector<double> epsilon = column_rounding(data, job);
  std::copy(epsilon.begin(), epsilon.end(), moments.epsilon.begin());
}

Moments final_moments(const Dataset& data, Job& job) {
  if (data.rows() == 0) return {};
  Moments moments = compute_moments(data, Precision::double_double, job);
  find_exact_features(data, moments, job);
  return moments;
}

Moments moments_of_rows(const Dataset& data, const RowList& list, Job& job) {
  const Index stretch = 65'536;
  Moments total;
  for (Index first = 0; first < list.count; first += stretch) {
    const ChosenRows chunk(data, {std::min(stretch, list.count - first),
                                  [&](Index i) { return list.row_at(first + i); }});
    total = merge(total, final_moments(chunk.data, job));
    job.checkpoint();
  }
  return total;
}

Moments merge(const Moments& a, const Moments& b) {
  if (a.rows == 0) return b;
  if (b.rows == 0) return a;
  const Index p = a.columns();
  Moments m = a;
  m.rows = a.rows + b.rows;
  m.log_weights = a.log_weights + b.log_weights;
  m.error = std::max(a.error, b.error);
  m.precision = std::min(a.precision, b.precision);

  m.scaling.weight_exponent = std::max(a.scaling.weight_exponent, b.scaling.weight_exponent);
  const int weight_drop_a = a.scaling.weight_exponent - m.scaling.weight_exponent;
  const int weight_drop_b = b.scaling.weight_exponent - m.scaling.weight_exponent;
  const DD weight_a = times_two_to(a.weight, weight_drop_a);
  const DD weight_b = times_two_to(b.weight, weight_drop_b);
  m.weight = weight_a + weight_b;
  const bool a_is_heavier = weight_a.hi >= weight_b.hi;
  const DD fraction_a = weight_a / m.weight;
  const DD fraction_b = weight_b / m.weight;

  std::vector<int> drop_a(p);
  std::vector<int> drop_b(p);
  std::vector<DD> gap(p);  // between the means
  for (Index j = 0; j < p; ++j) {
    m.scaling.exponent[j] = std::max(exponent_of(a, j), exponent_of(b, j));
    drop_a[j] = a.scaling.exponent[j] - m.scaling.exponent[j];
    drop_b[j] = b.scaling.exponent[j] - m.scaling.exponent[j];
    // Rounding errors add as their columns' squares do.
    const double norm_a = times_two_to(a.uncentred_norm(j), drop_a[j] + (weight_drop_a / 2));
    const double norm_b = times_two_to(b.uncentred_norm(j), drop_b[j] + (weight_drop_b / 2));
    if (a.epsilon[j] != b.epsilon[j] && norm_b > 0) {
      m.epsilon[j] =
          std::hypot(a.epsilon[j] * norm_a, b.epsilon[j] * norm_b) / std::hypot(norm_a, norm_b);
    }
    const double shift_a = times_two_to(a.scaling.shift[j], drop_a[j]);
    const double shift_b = times_two_to(b.scaling.shift[j], drop_b[j]);
    const DD offset_a = times_two_to(a.offset[j], drop_a[j]);
    const DD offset_b = times_two_to(b.offset[j], drop_b[j]);
    gap[j] = exact_sum(shift_b, -shift_a) + (offset_b - offset_a);
    // Move from the heavier mean, then put the shift on the result so that the offset stays small.
    const double shift = a_is_heavier ? shift_a : shift_b;
    const DD offset =
        a_is_heavier ? offset_a + (fraction_b * gap[j]) : offset_b - (fraction_a * gap[j]);
    m.scaling.shift[j] = shift + offset.hi;
    m.offset[j] = exact_sum(shift, -m.scaling.shift[j]) + DD{offset.hi} + DD{offset.lo};
  }
  if (m.has_levels()) {
    const MergedSide of_a{a.levels, drop_a, weight_drop_a};
    const MergedSide of_b{b.levels, drop_b, weight_drop_b};
    m.levels = a_is_heavier ? merge_levels(of_a, of_b) : merge_levels(of_b, of_a);
    const LevelRange& range = m.levels.range;
    drop_a = range.without_levels(drop_a);
    drop_b = range.without_levels(drop_b);
    gap = range.without_levels(gap);
  }
  const auto is_zero = [](int drop) { return drop == 0; };
  const bool same_units = weight_drop_a == 0 && weight_drop_b == 0 &&
                          std::all_of(drop_a.begin(), drop_a.end(), is_zero) &&
                          std::all_of(drop_b.begin(), drop_b.end(), is_zero);
  for (Index i = 0; i < m.centred.rows(); ++i) {
    const Index width = m.centred.width(i);
    DD* sums = m.centred[i];
    const DD* more = b.centred[i];
    if (same_units) {
      add_multiple(DD{1}, more, width + 1, sums);
    } else {
      for (Index k = 0; k <= width; ++k) {
        const Index j = k < width ? k : i;
        sums[k] = times_two_to(sums[k], weight_drop_a + drop_a[i] + drop_a[j]) +
                  times_two_to(more[k], weight_drop_b + drop_b[i] + drop_b[j]);
      }
    }
    m.centred.add_to_row(i, weight_a * fraction_b * gap[i], gap.data());
  }
  return m;
}

}  // namespace linregc
