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

// Once the columns that are taken have been swept: their inverse, with zeros for the others.
void keep_inverse(Matrix<DD>& swept, const std::vector<bool>& is_taken) {
  for (Index i = 0; i < swept.rows(); ++i) {
    for (Index j = 0; j < swept.rows(); ++j)
      swept[i][j] = is_taken[i] && is_taken[j] ? -swept[i][j] : DD{};
  }
}

// Of [X, 1], with X about its means if there is an intercept. It takes the `rank` features that
// stand furthest above their rounding, and has zeros for the others.
struct Inverse {
  Inverse(const Moments& moments, bool has_intercept, Index rank);

  Matrix<DD> matrix;
  Matrix<DD> residuals;  // a row for each column: the combination that the earlier ones leave of it
};

Inverse::Inverse(const Moments& moments, bool has_intercept, Index rank)
    : matrix(moments.features + 1, moments.features + 1), residuals(matrix.rows(), matrix.rows()) {
  const Index d = moments.features;
  std::vector<double> noise(d);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j)
      matrix[i][j] = matrix[j][i] = moments.product(i, j, has_intercept);
    noise[i] = square(moments.rounding(i)) + (square(kRankTolerance) * matrix[i][i].hi);
  }
  std::vector<bool> is_taken(d + 1);
  for (Index step = 0; step < rank; ++step) {
    Index k = -1;
    double best = 0;
    for (Index j = 0; j < d; ++j) {
      if (is_taken[j] || matrix[j][j].hi <= best * noise[j]) continue;
      best = matrix[j][j].hi / noise[j];
      k = j;
    }
    if (k < 0) break;
    for (Index j = 0; j < d; ++j) residuals[k][j] = is_taken[j] ? -matrix[j][k] : DD{};
    residuals[k][k] = DD{1};
    is_taken[k] = true;
    sweep(matrix, d, k);
  }
  keep_inverse(matrix, is_taken);
  if (!has_intercept) return;
  matrix[d][d] = DD{1} / moments.weight;
  residuals[d][d] = DD{1};
}

// The means of [X, 1] in `of`, in the units of `in`, and about the means of `in` or about zero.
std::vector<DD> means_in_units(const Moments& of, const Moments& in, bool about_means) {
  std::vector<DD> means(of.features + 1, DD{1});
  for (Index j = 0; j < of.features; ++j) {
    const int drop = of.scaling.exponent[j] - in.scaling.exponent[j];
    means[j] = times_two_to(of.mean(j), drop) - (about_means ? in.mean(j) : DD{});
  }
  return means;
}

// The same for their products.
Matrix<DD> products_in_units(const Moments& of, const Moments& in, bool about_means) {
  const Index d = of.features;
  const auto drop = [&](Index j) { return of.scaling.exponent[j] - in.scaling.exponent[j]; };
  const int weight_drop = of.scaling.weight_exponent - in.scaling.weight_exponent;
  const std::vector<DD> gap = means_in_units(of, in, about_means);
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

// a b'.
Matrix<DD> times_transposed(const Matrix<DD>& a, const Matrix<DD>& b) {
  Matrix<DD> product(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) product[i][j] = sum_of_products(a[i], b[j], a.cols());
  }
  return product;
}

// What the errors are made of, in some basis of [X, 1].
struct DecayedSandwich {
  Matrix<DD> inverse;     // of A
  Matrix<DD> middle;      // B
  Matrix<DD> cubed;       // C = X'WLLLX
  Matrix<DD> parameters;  // a row for each, in that basis; the intercept's is the last
  DD count;               // trace(L)
  DD squared_count;       // trace(LL)
};

DecayedSandwich sandwich_of_sums(const DecayedSums& sums, const Inverse& inverse,
                                 bool has_intercept) {
  const Moments& moments = sums.once.moments;
  const Index d = moments.features;
  Matrix<DD> parameters(d + 1, d + 1);
  for (Index j = 0; j <= d; ++j) parameters[j][j] = DD{1};
  for (Index j = 0; j < d && has_intercept; ++j) parameters[d][j] = -moments.mean(j);
  return {inverse.matrix,
          products_in_units(sums.twice.moments, moments, has_intercept),
          products_in_units(sums.thrice.moments, moments, has_intercept),
          std::move(parameters),
          sums.once.count,
          sums.twice.count};
}

// Sums the rows again in a basis that is nearly orthogonal, where nothing cancels.
DecayedSandwich sandwich_of_rows(const ForEachRow& for_each_row, const Moments& moments,
                                 bool has_intercept, const Matrix<DD>& basis,
                                 const Matrix<DD>& parameters) {
  const Index size = basis.rows();
  const Matrix<DD> zeros(size, size);
  DecayedSandwich sums{zeros, zeros, zeros, times_transposed(parameters, basis), DD{}, DD{}};
  std::vector<DD> values(size);
  for_each_row([&](const Moments& row, double decay) {
    const std::vector<DD> given = means_in_units(row, moments, has_intercept);
    for (Index i = 0; i < size; ++i) values[i] = sum_of_products(basis[i], given.data(), size);
    const DD factor{decay};
    const int weight_drop = row.scaling.weight_exponent - moments.scaling.weight_exponent;
    const DD weight = times_two_to(row.weight * factor, weight_drop);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) {
        const DD product = weight * values[i] * values[j];
        sums.inverse[i][j] += product;
        sums.middle[i][j] += product * factor;
        sums.cubed[i][j] += product * factor * factor;
      }
    }
    sums.count += DD{real(row.rows)} * factor;
    sums.squared_count += DD{real(row.rows)} * factor * factor;
  });
  std::vector<bool> is_taken(size);
  for (Index k = 0; k < size; ++k) {
    is_taken[k] = sums.inverse[k][k].hi > 0;
    if (is_taken[k]) sweep(sums.inverse, size, k);
  }
  keep_inverse(sums.inverse, is_taken);
  return sums;
}

// Each parameter's variance over its classical one, for the same sigma.
struct Shares {
  std::vector<double> values;
  // False if one is lost in the rounding of B. That happens where only old rows tell two columns
  // apart, since B has the squares of their small decays.
  bool have_digits = true;
};

Shares shares_of(const DecayedSandwich& sandwich) {
  const Index size = sandwich.middle.rows();
  const Matrix<DD> directions = times_transposed(sandwich.parameters, sandwich.inverse);
  const Matrix<DD> images = times_transposed(directions, sandwich.middle);
  Shares shares;
  for (Index j = 0; j < size; ++j) {
    const DD* v = directions[j];
    const double variance = sum_of_products(v, images[j], size).hi;
    shares.values.push_back(variance / sum_of_products(v, sandwich.parameters[j], size).hi);
    double terms = 0;
    for (Index k = 0; k < size; ++k) terms += v[k].hi * sandwich.middle[k][k].hi * v[k].hi;
    if (kDoubleDoubleError * terms > kMaxFactorError * variance) shares.have_digits = false;
  }
  return shares;
}

// Half the variance of the residuals' sum of squares, over sigma^4, for Satterthwaite's degrees of
// freedom. It is trace(LL) - 2 trace(inv(A) C) + trace((inv(A) B)^2).
double spread_of_residuals(const DecayedSandwich& sandwich) {
  const Index size = sandwich.middle.rows();
  const Matrix<DD> ratio = times_transposed(sandwich.inverse, sandwich.middle);
  DD spread = sandwich.squared_count;
  for (Index i = 0; i < size; ++i) {
    spread -= scaled(sum_of_products(sandwich.inverse[i], sandwich.cubed[i], size), 2.0);
    for (Index j = 0; j < size; ++j) spread += ratio[i][j] * ratio[j][i];
  }
  // The decays are only known to float64's rounding.
  return std::max(spread.hi, kEpsilon * sandwich.squared_count.hi);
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

Moments moments_of_row(const FitTable& table, Index row) {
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
  return m;
}

DecayedSums sums_of_row(const FitTable& table, Index row, Index place) {
  Moments m = moments_of_row(table, row);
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

double correct_errors(const DecayedSums& sums, const ForEachRow& for_each_row, bool has_intercept,
                      LeastSquaresFit& fit) {
  const Moments& moments = sums.once.moments;
  const Index d = moments.features;
  const Inverse inverse(moments, has_intercept, fit.rank);
  DecayedSandwich sandwich = sandwich_of_sums(sums, inverse, has_intercept);
  Shares shares = shares_of(sandwich);
  if (!shares.have_digits) {
    sandwich = sandwich_of_rows(for_each_row, moments, has_intercept, inverse.residuals,
                                sandwich.parameters);
    shares = shares_of(sandwich);
  }
  DD residual_count = sandwich.count;
  for (Index j = 0; j <= d; ++j)
    residual_count -= sum_of_products(sandwich.inverse[j], sandwich.middle[j], d + 1);
  const bool has_freedom = residual_count.hi > kLeastFreedom * sandwich.count.hi;
  const double classical_freedom = real(fit.n_samples - fit.rank - (has_intercept ? 1 : 0));
  const double of_sigma = has_freedom ? std::sqrt(classical_freedom / residual_count.hi) : kNaN;

  const auto of_error = [&](Index j) { return of_sigma * std::sqrt(shares.values[j]); };
  for (Index at = 0; at < length(fit.coef_stderr); ++at) fit.coef_stderr[at] *= of_error(at % d);
  for (double& error : fit.intercept_stderr) error *= of_error(d);
  for (double& sigma : fit.uncertainty.sigma) sigma *= of_sigma;
  if (!has_freedom) return 0;
  const double spread = spread_of_residuals(sandwich);
  return std::clamp(square(residual_count.hi) / spread, 1.0, std::max(1.0, classical_freedom));
}

}  // namespace linregc
