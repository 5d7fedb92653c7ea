#include "moments/moments.hpp"

#include "data/levels.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

bool is_in_range(double x) { return x > kMinSquare && x < kMaxSquare; }

CentredSums sum_with_scaling(const Dataset& data, Scaling scaling, Precision precision, Job& job) {
  const CrossProducts products = cross_products(data, scaling, precision, job);
  return centre_sums(products.sums, std::move(scaling), data.X.cols(), products.rows, precision,
                     job);
}

// A column whose sampled values were all zero has no scale, so its squares may have underflowed.
bool lost_a_column(const Dataset& data, const Moments& m, Job& job) {
  std::vector<bool> silent(m.columns());
  for (Index j = 0; j < m.columns(); ++j)
    silent[j] = m.centred.diagonal(j).hi == 0 && m.scaling.shift[j] == 0;
  if (std::find(silent.begin(), silent.end(), true) == silent.end()) return false;
  return has_nonzero(data, silent, job);
}

// A column of zeros has no scale of its own.
int exponent_of(const Moments& m, Index column) {
  const bool is_zero = m.centred.diagonal(column).hi == 0 && m.mean(column).hi == 0;
  return is_zero ? kMinNormalExponent : m.scaling.exponent[column];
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

std::vector<DD> Moments::times(const std::vector<DD>& v, bool about_means, Index target) const {
  std::vector<DD> products(v.size());
  centred.multiply(v.data(), features, products.data());
  if (target >= 0) {
    add_multiple(v[features], centred[target], features, products.data());
    products[features] = dot(centred[target], v.data(), features + 1);
  }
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
  result.in_range = is_in_range(m.weight.hi);
  const DD fraction = DD{1} / m.weight;
  for (Index i = 0; i < p; ++i) m.offset[i] = sums[i + 1][0] * fraction;
  job.for_each_row(p, 2 * real(p) * real(features), [&](Index i) {
    std::copy_n(sums[i + 1] + 1, m.centred.width(i) + 1, m.centred[i]);
    m.centred.add_to_row(i, -sums[i + 1][0], m.offset.data());
  });
  for (Index i = 0; i < p; ++i) {
    const double about_shift = sums.diagonal(i + 1).hi;
    if (about_shift == 0) continue;
    result.in_range = result.in_range && is_in_range(about_shift * fraction.hi);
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
  if (data.has_frequencies) m.take_weights_as_frequencies();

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
        choose_shift(moments.mean(j).hi, moments.deviation(j), Precision::double_double);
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

Moments rearranged(const Moments& from, Index features, const std::vector<Index>& columns) {
  const Index p = length(columns);
  Moments m(features, p);
  m.rows = from.rows;
  m.log_weights = from.log_weights;
  m.weight = from.weight;
  m.error = from.error;
  m.precision = from.precision;
  m.scaling = {std::vector<int>(p), std::vector<double>(p), from.scaling.weight_exponent};
  for (Index i = 0; i < p; ++i) {
    const Index old = columns[i];
    if (old < 0) continue;
    m.scaling.exponent[i] = from.scaling.exponent[old];
    m.scaling.shift[i] = from.scaling.shift[old];
    m.offset[i] = from.offset[old];
    m.epsilon[i] = from.epsilon[old];
    for (Index j = 0; j < m.centred.width(i); ++j) {
      if (columns[j] >= 0) m.centred[i][j] = from.centred(old, columns[j]);
    }
    m.centred.diagonal(i) = from.centred.diagonal(old);
  }
  return m;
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
  const auto is_zero = [](int drop) { return drop == 0; };
  const bool same_units = weight_drop_a == 0 && weight_drop_b == 0 &&
                          std::all_of(drop_a.begin(), drop_a.end(), is_zero) &&
                          std::all_of(drop_b.begin(), drop_b.end(), is_zero);
  for (Index i = 0; i < p; ++i) {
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
