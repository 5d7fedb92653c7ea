// With decays L and weights W, let A = X'WLX and B = X'WLLX. The coefficients' covariance is
// sigma^2 inv(A) B inv(A), and the weighted residuals' sum of squares has the expectation
// sigma^2 (trace(L) - trace(inv(A) B)).
#include "models/many_fits/decayed_sums.hpp"

#include <cmath>

namespace linregc {
namespace {

constexpr double kLogOfTwo = 0.693147180559945309417;
// A value or a weight within so many powers of two of the typical one keeps the table's units.
constexpr int kNearTypical = 32;
// A smaller share of the rows' count is the rounding of the trace that was taken from it.
constexpr double kLeastFreedom = 1e-12;

int exponent_for(double value, int typical) {
  if (value == 0) return typical;
  const int own = safe_exponent(std::abs(value));
  return std::abs(own - typical) <= kNearTypical ? typical : own;
}

void sweep(Matrix<DD>& swept, Index d, Index k) {
  const DD reciprocal = DD{1} / swept[k][k];
  for (Index i = 0; i < d; ++i) {
    if (i == k) continue;
    const DD multiple = swept[i][k] * reciprocal;
    for (Index j = 0; j < d; ++j) swept[i][j] -= multiple * swept[k][j];
    swept[i][k] = multiple;
  }
  for (Index j = 0; j < d; ++j) swept[k][j] = swept[j][k];
  swept[k][k] = -reciprocal;
}

// By the sweep operator. It takes the `rank` features that stand furthest above their rounding, and
// has zeros for the others.
Matrix<DD> inverse_of(const Moments& moments, bool about_means, Index rank) {
  const Index d = moments.features;
  Matrix<DD> swept(d, d);
  std::vector<double> noise(d);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) swept[i][j] = swept[j][i] = moments.product(i, j, about_means);
    noise[i] = square(moments.rounding(i)) + (square(kRankTolerance) * swept[i][i].hi);
  }
  std::vector<bool> is_taken(d);
  for (Index step = 0; step < rank; ++step) {
    Index k = -1;
    double best = 0;
    for (Index j = 0; j < d; ++j) {
      if (is_taken[j] || swept[j][j].hi <= best * noise[j]) continue;
      best = swept[j][j].hi / noise[j];
      k = j;
    }
    if (k < 0) break;
    is_taken[k] = true;
    sweep(swept, d, k);
  }
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) swept[i][j] = is_taken[i] && is_taken[j] ? -swept[i][j] : DD{};
  }
  return swept;
}

// The products of [X, 1] in `of`, in the units of `in`, and about the means of `in` or about zero.
Matrix<DD> products_in_units(const Moments& of, const Moments& in, bool about_means) {
  const Index d = of.features;
  const auto drop = [&](Index j) { return of.scaling.exponent[j] - in.scaling.exponent[j]; };
  const int weight_drop = of.scaling.weight_exponent - in.scaling.weight_exponent;
  std::vector<DD> gap(d + 1, DD{1});
  for (Index j = 0; j < d; ++j)
    gap[j] = times_two_to(of.mean(j), drop(j)) - (about_means ? in.mean(j) : DD{});
  const DD weight = times_two_to(of.weight, weight_drop);
  Matrix<DD> products(d + 1, d + 1);
  for (Index i = 0; i <= d; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const DD centred =
          i < d ? times_two_to(of.centred(i, j), weight_drop + drop(i) + drop(j)) : DD{};
      products[i][j] = products[j][i] = centred + (weight * gap[i] * gap[j]);
    }
  }
  return products;
}

DD sum_of_products(const DD* a, const DD* b, Index count) {
  DD sum{};
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

double quadratic_form(const Matrix<DD>& matrix, const DD* v, Index count) {
  DD sum{};
  for (Index i = 0; i < count; ++i) sum += v[i] * sum_of_products(matrix[i], v, count);
  return sum.hi;
}

// Half the variance of the residuals' sum of squares, over sigma^4, for Satterthwaite's degrees of
// freedom. With C = X'WLLLX, it is trace(LL) - 2 trace(inv(A) C) + trace((inv(A) B)^2).
double spread_of_residuals(const DecayedSums& sums, const Matrix<DD>& inverse,
                           const Matrix<DD>& middle, bool has_intercept) {
  const Moments& moments = sums.once.moments;
  const Index d = moments.features;
  const Matrix<DD> cubed = products_in_units(sums.thrice.moments, moments, has_intercept);
  const DD of_constant = has_intercept ? DD{1} / moments.weight : DD{};
  Matrix<DD> ratio(d + 1, d + 1);
  for (Index j = 0; j <= d; ++j) {
    for (Index i = 0; i < d; ++i) ratio[i][j] = sum_of_products(inverse[i], middle[j], d);
    ratio[d][j] = of_constant * middle[d][j];
  }
  DD spread = sums.twice.count - scaled(of_constant * cubed[d][d], 2.0);
  for (Index i = 0; i < d; ++i) spread -= scaled(sum_of_products(inverse[i], cubed[i], d), 2.0);
  for (Index i = 0; i <= d; ++i) {
    for (Index j = 0; j <= d; ++j) spread += ratio[i][j] * ratio[j][i];
  }
  // The decays are only known to float64's rounding.
  return std::max(spread.hi, kEpsilon * sums.twice.count.hi);
}

}  // namespace

// The fraction is near 1 for a small step, whose digits expm1 keeps, so that errors do not build up
// over many steps.
Decay::Decay(double halvings)
    : whole(2 * static_cast<int>(halvings / 2)),
      fraction(exact_sum(1.0, std::expm1((whole - halvings) * kLogOfTwo))) {}

void Discounted::halve(double times) {
  auto [whole, factor] = Decay(times);
  count = times_two_to(count * factor, -whole);
  moments.scaling.weight_exponent -= whole;
  if (moments.weight.hi < times_two_to(1.0, -kNearTypical)) {
    factor = times_two_to(factor, kNearTypical);
    moments.scaling.weight_exponent -= kNearTypical;
  }
  moments.weight = moments.weight * factor;
  for (Index i = 0; i < moments.columns(); ++i) {
    DD* sums = moments.centred[i];
    for (Index k = 0; k <= moments.centred.width(i); ++k) sums[k] = sums[k] * factor;
  }
}

DecayedSums sums_of_row(const FitTable& table, Index row, Index place) {
  const Dataset& data = table.data;
  const Index d = data.X.cols();
  const Index p = data.columns();
  std::vector<double> values(2 * p);  // and then what float64 left out of each
  for (Index part = 0; part < (table.problem.has_low_parts ? 2 : 1); ++part) {
    data.X.gather(&row, 1, &values[part * p], p, 1, part == 1);
    data.y.gather(&row, 1, &values[(part * p) + d], p, 1, part == 1);
  }
  Moments m(d, p);
  m.rows = static_cast<Index>(data.repeats(row));
  m.error = kDoubleDoubleError;
  m.scaling.weight_exponent = exponent_for(data.weight(row), table.scaling.weight_exponent) / 2 * 2;
  m.weight = DD{times_two_to(data.weight(row), -m.scaling.weight_exponent)};
  m.scaling.exponent.resize(p);
  m.scaling.shift.resize(p);
  for (Index j = 0; j < p; ++j) {
    const double value = values[j];
    const int exponent = exponent_for(value, table.scaling.exponent[j]);
    m.scaling.exponent[j] = exponent;
    m.scaling.shift[j] = times_two_to(value, -exponent);
    m.offset[j] = DD{times_two_to(values[p + j], -exponent)};
    const double epsilon = table.problem.epsilon[j];
    if (j >= d) {
      m.set_target_epsilon(j, epsilon, table.scaling.exponent[j]);
    } else if (value != std::floor(value) || std::abs(value) * epsilon > 2) {
      m.epsilon[j] = epsilon;
    }
  }
  const DD count{real(m.rows)};
  return {{m, count}, {m, count}, {std::move(m), count}, place};
}

DecayedSums join(DecayedSums older, const DecayedSums& newer, const Windows& windows) {
  if (newer.newest < 0) return older;
  if (older.newest < 0) return newer;
  const double age = windows.halflives(older.newest, newer.newest);
  if (age >= kForgotten) return newer;
  const auto add = [](Discounted& to, double halvings, const Discounted& more) {
    to.halve(halvings);
    to.moments = merge(to.moments, more.moments);
    to.count += more.count;
  };
  add(older.once, age, newer.once);
  add(older.twice, 2 * age, newer.twice);
  add(older.thrice, 3 * age, newer.thrice);
  older.newest = newer.newest;
  return older;
}

double correct_errors(const DecayedSums& sums, bool has_intercept, LeastSquaresFit& fit) {
  const Moments& moments = sums.once.moments;
  const Index d = moments.features;
  const Matrix<DD> inverse = inverse_of(moments, has_intercept, fit.rank);
  const Matrix<DD> middle = products_in_units(sums.twice.moments, moments, has_intercept);
  DD residual_count = sums.once.count;
  if (has_intercept) residual_count -= middle[d][d] / moments.weight;
  for (Index j = 0; j < d; ++j) residual_count -= sum_of_products(inverse[j], middle[j], d);
  const bool has_freedom = residual_count.hi > kLeastFreedom * sums.once.count.hi;
  const double classical_freedom = real(fit.n_samples - fit.rank - (has_intercept ? 1 : 0));
  const double of_sigma = has_freedom ? std::sqrt(classical_freedom / residual_count.hi) : kNaN;

  std::vector<double> of_error(d + 1, kNaN);  // the intercept's is the last
  for (Index j = 0; j < d; ++j)
    of_error[j] = of_sigma * std::sqrt(quadratic_form(middle, inverse[j], d) / inverse[j][j].hi);
  if (has_intercept) {
    std::vector<DD> means(d);
    for (Index j = 0; j < d; ++j) means[j] = moments.mean(j);
    std::vector<DD> v(d + 1, DD{1} / moments.weight);
    for (Index j = 0; j < d; ++j) v[j] = -sum_of_products(inverse[j], means.data(), d);
    const double classical = (v[d] - sum_of_products(v.data(), means.data(), d)).hi;
    of_error[d] = of_sigma * std::sqrt(quadratic_form(middle, v.data(), d + 1) / classical);
  }
  for (Index at = 0; at < length(fit.coef_stderr); ++at) fit.coef_stderr[at] *= of_error[at % d];
  for (double& error : fit.intercept_stderr) error *= of_error[d];
  for (double& sigma : fit.uncertainty.sigma) sigma *= of_sigma;
  if (!has_freedom) return 0;
  const double spread = spread_of_residuals(sums, inverse, middle, has_intercept);
  return std::clamp(square(residual_count.hi) / spread, 1.0, std::max(1.0, classical_freedom));
}

}  // namespace linregc
