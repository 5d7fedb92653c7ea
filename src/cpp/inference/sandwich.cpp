#include "inference/sandwich.hpp"

#include <mutex>
#include <set>

#include "data/residuals.hpp"
#include "data/split_reader.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// q at the point whose features, less their centres, are from_centre(j).
template <class FromCentre>
std::vector<DD> coordinates(const NormalEquations& equations, const FromCentre& from_centre) {
  const Cholesky& factor = equations.factor;
  std::vector<DD> q(factor.rank() + 1);
  if (equations.fit_intercept) q[0] = DD{1} / square_root(equations.moments.weight);
  for (Index k = 0; k < factor.rank(); ++k) q[k + 1] = from_centre(factor.basis[k]);
  factor.forward(q.data() + 1);
  return q;
}

// q at the point whose features are value(j), in the units of the moments.
template <class Value>
std::vector<DD> coordinates_at(const NormalEquations& equations, const Value& value) {
  return coordinates(equations, [&](Index j) { return -equations.centre_from(value(j), j); });
}

std::vector<DD> at_centre(const NormalEquations& equations) {
  return coordinates_at(equations, [&](Index j) { return equations.centre(j).hi; });
}

std::vector<DD> at_origin(const NormalEquations& equations) {
  return coordinates(equations, [&](Index j) { return -equations.centre(j); });
}

// One target's residual, as a combination of [1, X, that target] in a scaling that needs no
// rounding.
struct Residual {
  Residual(const NormalEquations& equations, const ColumnFit& regression, const Dataset& all)
      : data(all.with_targets(regression.column - all.X.cols(), 1)), coef(all.X.cols() + 2) {
    const Index target = regression.column - all.X.cols();
    const Scaling exact = exact_scaling(equations.moments);
    equations.write_residual(regression, exact, target, coef.data());
    scaling = exact.with_targets(all.X.cols(), target, 1);
  }

  Dataset data;
  Scaling scaling;
  std::vector<DD> coef;
};

double inflation(Covariance covariance, double one_less_leverage) {
  if (covariance < Covariance::hc2) return 1;
  return 1 / (covariance == Covariance::hc2 ? std::sqrt(one_less_leverage) : one_less_leverage);
}

struct Leverages {
  double largest = 0;
  std::set<Index> high;  // rows
  std::mutex mutex;
};

// Gives each row its term's weight in M, and leaves out those of high leverage. `combinations` has
// a row for each coordinate of q, and then the residual.
WeightHook weigh_by_residuals(const Split& split, const Matrix<DD>& combinations,
                              Covariance covariance, Leverages& leverages) {
  const auto reader = std::make_shared<SplitReader>(split);
  const auto work = std::make_shared<Panel>(3, 0);
  return [=, &combinations, &leverages](Index row, Index count, double* weights) {
    double* values = (*work)[0];
    double* squares = (*work)[2];
    reader->read(row, count);
    std::fill_n(squares, count, 0.0);
    for (Index k = 0; k < combinations.rows(); ++k) {
      reader->combine(combinations[k], {values, (*work)[1]});
      for (Index i = 0; i < count && k + 1 < combinations.rows(); ++i)
        squares[i] += square(values[i]);
    }
    const std::scoped_lock lock(leverages.mutex);
    for (Index i = 0; i < count; ++i) {
      const double rest =
          reader->panel.weight_rest() == nullptr ? 1 : reader->panel.weight_rest()[i];
      const double leverage = rest * squares[i];
      leverages.largest = std::max(leverages.largest, leverage);
      if (leverage > kHighLeverage) leverages.high.insert(row + i);
      weights[i] *= leverage > kHighLeverage
                        ? 0
                        : rest * square(values[i] * inflation(covariance, 1 - leverage));
    }
  };
}

// The factor of M, over the rows whose leverage is not high.
Cholesky robust_factor(const NormalEquations& equations, const Residual& residual,
                       Covariance covariance, Leverages& leverages, Job& job) {
  const Cholesky& factor = equations.factor;
  const Index size = factor.rank() + 1;
  const Dataset& data = residual.data;
  const Scaling& scaling = residual.scaling;
  const Index cols = data.X.cols() + 1;
  Matrix<DD> q(size + 1, 1 + data.columns());
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return scaling.shift[j]; });
  for (Index k = 0; k < size; ++k) {
    q[k][0] = at_shift[k];
    for (Index i = 0; i < k; ++i) q[k][1 + factor.basis[i]] = factor.inverse(k - 1, i);
  }
  std::copy(residual.coef.begin(), residual.coef.end(), q[size]);

  const Split split(data, scaling);
  const SymmetricMatrix sums = cross_products(data, scaling, Precision::double_double, job, [&] {
                                 return weigh_by_residuals(split, q, covariance, leverages);
                               }).sums;
  SymmetricMatrix M(size);
  job.parallel_for(size, 8 * real(size * cols * cols), [&](Index k) {
    job.checkpoint();
    std::vector<DD> products(cols);
    sums.multiply(q[k], cols, products.data());
    for (Index l = 0; l <= k; ++l) M[k][l] = dot(q[l], products.data(), cols);
  });
  return {M, RankTest::of(M, kMaxFactorError), Precision::float64, job};
}

// A row i of high leverage. With p[j] = q(x[i]) . q(x[j]), the hat matrix is a projection and the
// residuals are orthogonal to it. So sums over the other rows, in which nothing cancels, give
//   1 - h = sum of w p^2 / p[i],   and   w[i] r[i] = -(sum of w p r) / p[i].
struct HighRow {
  Index row;
  std::vector<DD> q;
  std::vector<DD> influence;  // on the coefficients of the basis
  double squares = 0;
  double with_residuals = 0;
};

void sum_other_rows(const NormalEquations& equations, const Residual& residual,
                    std::vector<HighRow>& high, Job& job) {
  const Dataset& data = residual.data;
  const Scaling& scaling = residual.scaling;
  const Index count = length(high);
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return scaling.shift[j]; });
  Matrix<DD> combinations(count, 1 + data.columns());
  std::vector<Index> rows(count);
  for (Index s = 0; s < count; ++s) {
    rows[s] = high[s].row;
    combinations[s][0] = dot(at_shift.data(), high[s].q.data(), length(at_shift));
    for (Index k = 0; k < equations.factor.rank(); ++k)
      combinations[s][1 + equations.factor.basis[k]] = high[s].influence[k];
  }
  const Matrix<DD> sums =
      residual_products(data, scaling, combinations, Precision::double_double, job, rows.data());
  for (Index s = 0; s < count; ++s) {
    high[s].squares = sums[s][length(residual.coef)].hi;
    high[s].with_residuals = dot(sums[s], residual.coef.data(), length(residual.coef)).hi;
  }
}

// Gives each row of high leverage a row of the root, from row `first` on.
void add_high_rows(const NormalEquations& equations, const ColumnFit& regression,
                   const Residual& residual, Covariance covariance, const std::set<Index>& rows,
                   Matrix<double>& root, Index first, Job& job) {
  const Dataset& data = residual.data;
  const Scaling& scaling = equations.moments.scaling;
  std::vector<HighRow> high;
  for (const Index row : rows) {
    job.checkpoint();
    const std::vector<DD> q =
        coordinates_at(equations, [&](Index j) { return scaling.from_caller(data(row, j), j); });
    high.push_back({row, q, {q.begin() + 1, q.end()}});
    equations.factor.backward(high.back().influence.data());
  }
  sum_other_rows(equations, residual, high, job);

  const double freedom = real(equations.degrees_of_freedom());
  // HC1's factor is for residuals, and sigma^2 has had it already.
  const double variance =
      regression.rss / (covariance == Covariance::hc1 ? real(equations.moments.rows) : freedom);
  const std::vector<DD> centre = at_centre(equations);
  const std::vector<DD> origin = at_origin(equations);
  for (const HighRow& row : high) {
    const auto with = [&](const std::vector<DD>& q) {
      return dot(q.data(), row.q.data(), length(q)).hi;
    };
    const double rest = row.squares / with(row.q);
    const bool is_one = std::sqrt(rest) <= 100 * equations.error;
    const double score =
        is_one ? std::sqrt(variance * times_two_to(data.weight(row.row), -scaling.weight_exponent))
               : row.with_residuals / with(row.q) * inflation(covariance, rest);
    double* out = root[first++];
    out[0] = score * with(centre);
    for (Index k = 0; k < equations.factor.rank(); ++k)
      out[1 + equations.factor.basis[k]] = score * row.influence[k].hi;
    out[root.cols() - 1] = score * with(origin);
  }
}

}  // namespace

ClassicalRoot::ClassicalRoot(const NormalEquations& equations)
    : equations_(equations), centre_(at_centre(equations)), origin_(at_origin(equations)) {}

void ClassicalRoot::write_row(Index k, double* out) const {
  const Cholesky& factor = equations_.factor;
  std::fill_n(out, cols(), 0.0);
  out[0] = centre_[k].hi;
  for (Index i = 0; i < k; ++i) out[1 + factor.basis[i]] = factor.inverse_row(k - 1)[i];
  out[cols() - 1] = origin_[k].hi;
}

std::optional<Matrix<double>> robust_root(const NormalEquations& equations,
                                          const ClassicalRoot& classical,
                                          const ColumnFit& regression, const Dataset& data,
                                          Covariance covariance, Job& job) {
  Leverages leverages;
  const Residual residual(equations, regression, data);
  const Cholesky factor = robust_factor(equations, residual, covariance, leverages, job);
  // An error in the factor is one in the leverages too, and 1 - h must keep 8 digits.
  if (equations.precision == Precision::float64 &&
      (!leverages.high.empty() || equations.error > 2 * kMaxFactorError * (1 - leverages.largest)))
    return {};

  const Index size = classical.rows();
  Matrix<double> plain(size, classical.cols());
  for (Index i = 0; i < size; ++i) classical.write_row(i, plain[i]);
  Matrix<double> root(size + static_cast<Index>(leverages.high.size()), plain.cols());
  job.for_each_row(factor.rank(), std::pow(real(size), 3) / 8, [&](Index k) {
    for (Index i = 0; i < size; ++i) {
      const double by = factor.lower(i, k).hi;
      if (by != 0) add_multiple(by, plain[i], plain.cols(), root[k]);
    }
  });
  if (!leverages.high.empty())
    add_high_rows(equations, regression, residual, covariance, leverages.high, root, size, job);
  return root;
}

}  // namespace linregc
