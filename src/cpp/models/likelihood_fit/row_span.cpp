#include "models/likelihood_fit/row_span.hpp"

#include <numeric>

#include "data/transposed_product.hpp"
#include "equations/penalty.hpp"
#include "likelihood/minimise.hpp"
#include "likelihood/pass.hpp"
#include "models/least_squares/wide_rows.hpp"

namespace linregc {
namespace {

// With fewer columns for each row, passes over the span save too little. With fewer entries, the
// fit is quick as it is. The products of more rows cost as much as the passes that they save.
constexpr Index kMinColumnsForEachRow = 2;
constexpr double kMinEntriesForSpan = 20'000;
constexpr Index kMaxRowsInSpan = 3000;
// What the rows have in common lies in the first coordinates. Each later one belongs mostly to one
// row, and its own curvature preconditions it better than a block that the classes share.
constexpr Index kCoordinatesInBlock = 128;

bool is_worth_span(const Dataset& data) {
  return !data.X.is_sparse() && data.X.cols() >= kMinColumnsForEachRow * data.rows() &&
         data.X.entries() >= kMinEntriesForSpan && data.rows() <= kMaxRowsInSpan &&
         !data.X.has_long_integers();
}

Cholesky factor_of_rows(const WideRows& rows, Job& job) {
  const SymmetricMatrix products = rows.products(WideRows::Units::common, Precision::float64, job);
  return {products,
          RankTest::of(products, kFloat64RankOnlyTolerance),
          Precision::float64,
          job,
          {},
          Cholesky::Inverse::unwanted};
}

Matrix<double> coordinates_of(const Cholesky& factor, Index rows, Job& job) {
  Matrix<double> coordinates(rows, factor.rank());
  job.for_each_row(rows, 4 * real(rows * factor.rank()), [&](Index i) {
    for (Index k = 0; k < factor.rank(); ++k) coordinates[i][k] = factor.lower(i, k).hi;
  });
  return coordinates;
}

// The coefficients of least norm that give each row a margin of 1 for its own class. `origin` is
// the row whose coordinates are all 0, if there is an intercept.
Parameters unit_margins(const Dataset& data, const Cholesky& factor, Index origin,
                        const Objective& objective) {
  const auto score = [&](Index row, Index c) {
    if (objective.predictors() == 1) return (2 * data.y(row)) - 1;
    return data.y(row) == real(c) ? 1.0 : 0.0;
  };
  Parameters coef(objective.request().size());
  std::vector<DD> solved(factor.rank());
  for (Index c = 0; c < objective.predictors(); ++c) {
    double* own = &coef[c * objective.width()];
    own[0] = objective.has_intercept() ? score(origin, c) : 0;
    for (Index k = 0; k < factor.rank(); ++k) solved[k] = {score(factor.basis[k], c) - own[0]};
    factor.forward(solved.data());
    for (Index k = 0; k < factor.rank(); ++k) own[1 + k] = solved[k].hi;
  }
  const std::vector<double> mean = common_part(coef, objective.width());
  for (Index first = 0; first < length(coef); first += objective.width())
    add_multiple(-1.0, mean.data(), objective.width(), &coef[first]);
  return coef;
}

// The best of `start` and the multiples of a direction. Wide data can separate its classes, and
// steps would take long to reach the margins that a weak penalty allows.
Parameters best_multiple(Objective& objective, Parameters start, const Parameters& direction) {
  constexpr Index kMaxMargin = 60;  // beyond which the losses are lost beside any penalty
  double best = objective.at(start).objective;
  for (Index margin = 2; margin <= kMaxMargin; margin += 2) {
    Parameters coef(direction.size());
    add_multiple(real(margin), direction.data(), length(coef), coef.data());
    Point point = objective.at(std::move(coef));
    if (!(point.objective < best)) break;
    best = point.objective;
    start = std::move(point.coef);
  }
  return start;
}

// With the rows' coordinates as features, in units of 2^exponent.
std::optional<Parameters> optimum_of(const Cholesky& factor, Index origin, int exponent,
                                     const Dataset& data, const Objective& whole, double alpha,
                                     const Parameters& start, Workload workload, Job& job) {
  const Matrix<double> features = coordinates_of(factor, data.rows(), job);
  const Index rank = features.cols();
  Dataset rows = data;
  rows.X = MatrixView(features[0], data.rows(), rank);
  PassRequest request = whole.request();
  request.scaling.exponent.assign(rank + 1, 0);
  request.scaling.shift.assign(rank + 1, 0.0);
  const Penalty penalty(alpha, std::vector<int>(rank, exponent), request.scaling.weight_exponent,
                        rank);
  if (penalty.excess[0] > 0 || penalty.size[0] == 0) return {};
  std::vector<Index> used(whole.has_intercept() ? rank + 1 : rank);
  std::iota(used.begin(), used.end(), whole.has_intercept() ? 0 : 1);
  Objective objective([&](const PassRequest& asked) { return sum_rows(rows, asked, job); }, request,
                      used, penalty.size);
  Parameters first(request.size());
  for (Index c = 0; c < whole.predictors(); ++c)
    first[c * request.width()] = start[c * whole.width()];
  if (!request.distribution)
    first = best_multiple(objective, first, unit_margins(data, factor, origin, objective));
  workload.features = rank;
  workload.entries_in_row = real(rank);
  workload.most_in_block = kCoordinatesInBlock;
  std::optional<NewtonResult> found = minimise(objective, first, -kInfinity, &rows, workload, job);
  if (!found || found->outcome != Outcome::converged) return {};
  return std::move(found->point.coef);
}

// For each predictor, how much of each row its coefficients hold.
Matrix<double> amounts_of(const Parameters& in_span, const Cholesky& factor, Index rows) {
  const Index width = factor.rank() + 1;
  Matrix<double> amounts(length(in_span) / width, rows);
  std::vector<DD> solved(factor.rank());
  for (Index c = 0; c < amounts.rows(); ++c) {
    for (Index k = 0; k < factor.rank(); ++k) solved[k] = {in_span[(c * width) + 1 + k]};
    factor.backward(solved.data());
    for (Index k = 0; k < factor.rank(); ++k) amounts[c][factor.basis[k]] = solved[k].hi;
  }
  return amounts;
}

}  // namespace

std::optional<Parameters> optimum_in_span_of_rows(const Dataset& data, const Objective& whole,
                                                  double alpha, const Parameters& start,
                                                  Workload workload, Job& job) {
  if (alpha == 0 || whole.watch || !is_worth_span(data)) return {};
  const WideRows rows(data, whole.has_intercept(), false, job);
  const Cholesky factor = factor_of_rows(rows, job);
  if (factor.rank() == 0) return {};
  const int common = rows.scaling().exponent[0];
  const std::optional<Parameters> in_span =
      optimum_of(factor, rows.heaviest(), common, data, whole, alpha, start, workload, job);
  if (!in_span) return {};

  // With an intercept, the heaviest row is the origin of the span.
  const Index d = data.X.cols();
  std::vector<double> origin(d);
  for (Index j = 0; j < d && whole.has_intercept(); ++j) origin[j] = data.X(rows.heaviest(), j);
  const Matrix<double> sums =
      transposed_product(data.X, origin, amounts_of(*in_span, factor, data.rows()), job);
  const Scaling& scaling = whole.request().scaling;
  Parameters coef(start.size());
  for (Index c = 0; c < whole.predictors(); ++c) {
    double* own = &coef[c * whole.width()];
    own[0] = (*in_span)[c * (factor.rank() + 1)];
    for (Index j = 0; j < d; ++j) {
      own[1 + j] = times_two_to(sums[c][j], scaling.exponent[j] - (2 * common));
      own[0] -= own[1 + j] * (scaling.from_caller(origin[j], j) - scaling.shift[j]);
    }
    // A row of weight 0 may have held a NaN.
    if (!std::isfinite(own[0])) return {};
  }
  return coef;
}

}  // namespace linregc
