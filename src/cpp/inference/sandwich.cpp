#include "inference/sandwich.hpp"

#include <mutex>
#include <set>

#include "inference/coordinates.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

double inflation(Covariance covariance, double one_less_leverage) {
  if (covariance < Covariance::hc2) return 1;
  return 1 / (covariance == Covariance::hc2 ? std::sqrt(one_less_leverage) : one_less_leverage);
}

struct Leverages {
  double largest = 0;
  std::set<Index> high;  // rows
  std::mutex mutex;
};

// Gives each row its term's weight in M, and leaves out those of high leverage.
WeightHook weigh_by_residuals(const RowCoordinates& rows, Covariance covariance, double correction,
                              Leverages& leverages) {
  const auto reader = std::make_shared<RowCoordinates::Reader>(rows);
  return [=, &leverages](Index row, Index count, double* weights) {
    reader->read(row, count);
    const double* leverage = reader->leverages(count);
    const double* residual = reader->residuals();
    const std::scoped_lock lock(leverages.mutex);
    for (Index i = 0; i < count; ++i) {
      leverages.largest = std::max(leverages.largest, leverage[i]);
      if (leverage[i] > kHighLeverage) leverages.high.insert(row + i);
      weights[i] *= leverage[i] > kHighLeverage
                        ? 0
                        : correction * reader->rest(i) *
                              square(residual[i] * inflation(covariance, 1 - leverage[i]));
    }
  };
}

Scores scores_of(const RowCoordinates& rows) {
  const auto make_reader = [&rows]() -> Scores::Read {
    const auto reader = std::make_shared<RowCoordinates::Reader>(rows);
    return [reader, size = rows.size()](Index row, Index count, double* out) {
      reader->read(row, count);
      std::array<double, kernels::kBlockRows> by;
      const double* residual = reader->residuals();
      for (Index i = 0; i < count; ++i) by[i] = residual[i] * reader->rest(i);
      for (Index k = 0; k < size; ++k) {
        const double* q = reader->coordinate(k);
        for (Index i = 0; i < count; ++i) out[(i * size) + k] = by[i] * q[i];
      }
    };
  };
  return {rows.data.rows(), rows.size(), rows.cycles(), make_reader};
}

Matrix<double> whole(const ClassicalRoot& classical) {
  Matrix<double> rows(classical.rows(), classical.cols());
  for (Index i = 0; i < rows.rows(); ++i) classical.write_row(i, rows[i]);
  return rows;
}

Sandwich of_correlated_rows(const NormalEquations& equations, const ClassicalRoot& classical,
                            const RowCoordinates& rows, const Grouping& grouping, Index lags,
                            Job& job) {
  const double n = real(equations.moments.rows - grouping.singletons);
  const double k = real(equations.factor.rank() + (equations.fit_intercept ? 1 : 0) +
                        grouping.absorbed_outside_clusters);
  Meat meat =
      grouping.clusters.empty()
          ? newey_west_meat(scores_of(rows), lags, n / real(equations.degrees_of_freedom()), job)
          : clustered_meat(scores_of(rows), grouping, (n - 1) / (n - k), job);
  Sandwich sandwich;
  sandwich.root = sandwich_root(whole(classical), meat, 0, job);
  sandwich.negative_rows = meat.minus.rows();
  for (Index i = 0; i < meat.minus.rows(); ++i)
    add_multiple(DD{-1}, meat.minus[i], i + 1, meat.plus[i]);
  sandwich.meat = std::move(meat.plus);
  return sandwich;
}

}  // namespace

ClassicalRoot::ClassicalRoot(const NormalEquations& equations)
    : centre(coordinates_at_centre(equations)),
      origin(coordinates_at_origin(equations)),
      equations_(equations) {}

void ClassicalRoot::write_row(Index k, double* out) const {
  const Cholesky& factor = equations_.factor;
  std::fill_n(out, cols(), 0.0);
  out[0] = centre[k].hi;
  for (Index i = 0; i < k; ++i) out[1 + factor.basis[i]] = factor.inverse_row(k - 1)[i];
  out[cols() - 1] = origin[k].hi;
}

Matrix<double> sandwich_root(const Matrix<double>& bread, const Meat& meat, Index spare, Job& job) {
  const Index size = bread.rows();
  Matrix<double> root(size + meat.minus.rows() + spare, bread.cols());
  for (const SymmetricMatrix* part : {&meat.plus, &meat.minus}) {
    const Cholesky factor(*part, RankTest::of(*part, kMaxFactorError), Precision::float64, job);
    job.for_each_row(factor.rank(), std::pow(real(size), 3) / 8, [&](Index k) {
      for (Index i = 0; i < size; ++i) {
        const double by = factor.lower(i, k).hi;
        if (by != 0)
          add_multiple(by, bread[i], bread.cols(), root[part == &meat.plus ? k : size + k]);
      }
    });
  }
  return root;
}

std::optional<Sandwich> robust_sandwich(const NormalEquations& equations,
                                        const ClassicalRoot& classical, const ColumnFit& regression,
                                        const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job) {
  const RowCoordinates rows(equations, regression, data);
  const Covariance covariance = options.covariance;
  if (covariance == Covariance::hac || !options.cluster.empty())
    return of_correlated_rows(equations, classical, rows, *data.grouping, options.lags, job);

  const double freedom = real(equations.degrees_of_freedom());
  const Index n =
      equations.moments.rows - (data.grouping == nullptr ? 0 : data.grouping->singletons);
  const double correction = covariance == Covariance::hc1 ? real(n) / freedom : 1;
  Leverages leverages;
  const auto make_hook = [&] {
    return weigh_by_residuals(rows, covariance, correction, leverages);
  };
  Meat meat;
  meat.plus = rows.transformed(
      cross_products(rows.data, rows.scaling, Precision::double_double, job, make_hook).sums, job);
  // An error in the factor is one in the leverages too, and 1 - h must keep 8 digits.
  if (equations.precision == Precision::float64 &&
      (!leverages.high.empty() || equations.error > 2 * kMaxFactorError * (1 - leverages.largest)))
    return {};

  // Each row of high leverage gets a row of the root to itself. One of leverage 1 says nothing of
  // its own noise, and takes the fit's.
  const auto high = rows.high_rows({leverages.high.begin(), leverages.high.end()}, job);
  Sandwich sandwich;
  sandwich.root = sandwich_root(whole(classical), meat, length(high), job);
  Index next = rows.size();
  for (const RowCoordinates::HighRow& row : high) {
    const double weight = times_two_to(data.weight(row.row), -rows.scaling.weight_exponent);
    const double score = row.one_less_leverage == 0
                             ? std::sqrt(weight * regression.rss / freedom)
                             : std::sqrt(correction) * row.weighted_residual *
                                   inflation(covariance, row.one_less_leverage);
    double* out = sandwich.root[next++];
    out[0] = score * dot(classical.centre, row.q).hi;
    for (Index k = 0; k < equations.factor.rank(); ++k)
      out[1 + equations.factor.basis[k]] = score * row.influence[k].hi;
    out[classical.cols() - 1] = score * dot(classical.origin, row.q).hi;
    for (Index k = 0; k < rows.size(); ++k)
      meat.plus.add_to_row(k, DD{square(score)} * row.q[k], row.q.data());
  }
  sandwich.meat = std::move(meat.plus);
  return sandwich;
}

}  // namespace linregc
