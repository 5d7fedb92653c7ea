#include "equations/coordinates.hpp"

#include "data/residuals.hpp"

namespace linregc {
namespace {

// A leverage is taken as 1 if sqrt(1 - h) is within so many times the equations' error.
constexpr double kErrorsInLeverageOne = 100;
// Float64 leaves a coordinate an error of 1e-16 over the columns' smallest singular value. Down to
// this one, the coordinates keep 13 digits.
constexpr double kMinSingularValueForFloat64 = 1e-3;

using kernels::kProductRows;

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

}  // namespace

std::vector<DD> coordinates_at_centre(const NormalEquations& equations) {
  return coordinates_at(equations, [&](Index j) { return equations.centre(j).hi; });
}

std::vector<DD> coordinates_at_origin(const NormalEquations& equations) {
  return coordinates(equations, [&](Index j) { return -equations.centre(j); });
}

RowCoordinates::RowCoordinates(const NormalEquations& equations, const ColumnFit& regression,
                               const Dataset& all)
    : data(all.with_targets(regression.column - all.X.cols(), 1)),
      scaling(exact_scaling(equations.moments)
                  .with_targets(all.X.cols(), regression.column - all.X.cols(), 1)),
      equations_(equations),
      split_(data, scaling),
      combinations_(equations.factor.rank() + 2, all.X.cols() + 2) {
  const Cholesky& factor = equations.factor;
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return scaling.shift[j]; });
  for (Index k = 0; k < size(); ++k) {
    combinations_[k][0] = at_shift[k];
    for (Index i = 0; i < k; ++i) combinations_[k][1 + factor.basis[i]] = factor.inverse(k - 1, i);
  }
  equations.write_residual(regression, exact_scaling(equations.moments),
                           regression.column - all.X.cols(), combinations_[size()]);
  if (!split_.is_sparse && equations.spectrum.smallest >= kMinSingularValueForFloat64)
    round_combinations();
}

void RowCoordinates::round_combinations() {
  rounded_ = Matrix<double>(round_up(size(), kProductRows), data.X.cols() + 1);
  depth_.assign(divide_up(size(), kProductRows), 1);
  for (Index k = 0; k < size(); ++k) {
    for (Index j = 0; j < rounded_.cols(); ++j) {
      rounded_[k][j] = combinations_[k][j].hi;
      if (rounded_[k][j] != 0) depth_[k / kProductRows] = std::max(depth_[k / kProductRows], j + 1);
    }
  }
}

const double* RowCoordinates::Reader::coordinate(Index k) {
  const Matrix<double>& rounded = rows_.rounded_;
  if (rounded.rows() == 0) return combination(k, 1);
  if (k / kProductRows != group_) {
    group_ = k / kProductRows;
    const Index first = group_ * kProductRows;
    kernels::active<kernels::PredictKernels>().multiply(
        {rounded[first], rounded.cols(), 1, block_->right.hi, kernels::kColumnStride,
         std::min(kProductRows, rows_.size() - first), rows_.depth_[group_], block_->count},
        of_group_[0], kernels::kColumnStride);
  }
  return of_group_[k % kProductRows];
}

const double* RowCoordinates::Reader::leverages(Index count) {
  double* squares = work_[3];
  std::fill_n(squares, count, 0.0);
  for (Index k = 0; k < rows_.size(); ++k) {
    const double* values = coordinate(k);
    for (Index i = 0; i < count; ++i) squares[i] += square(values[i]);
  }
  for (Index i = 0; i < count; ++i) squares[i] *= remaining_weight(i);
  return squares;
}

SymmetricMatrix RowCoordinates::transformed(const SymmetricMatrix& products, Job& job) const {
  const Index cols = data.X.cols() + 1;
  SymmetricMatrix result(size());
  job.parallel_for(size(), 4 * real(size() * cols * cols), [&](Index k) {
    job.checkpoint();
    std::vector<DD> image(cols);
    products.multiply(combinations_[k], cols, image.data());
    for (Index l = 0; l <= k; ++l) result[k][l] = dot(combinations_[l], image.data(), cols);
  });
  return result;
}

// With p[j] = q(x[i]) . q(x[j]), the hat matrix is a projection and the residuals are orthogonal to
// it. So sums over the other rows, in which nothing cancels, give
//   1 - h = sum of w p^2 / p[i],   and   w[i] r[i] = -(sum of w p r) / p[i].
std::vector<RowCoordinates::HighRow> RowCoordinates::high_rows(const std::vector<Index>& rows,
                                                               Job& job) const {
  if (rows.empty()) return {};
  const Cholesky& factor = equations_.factor;
  const Index cols = combinations_.cols();
  std::vector<HighRow> high;
  Matrix<DD> projections(length(rows), cols);
  for (const Index row : rows) {
    job.checkpoint();
    DD* p = projections[length(high)];
    const std::vector<DD> q =
        coordinates_at(equations_, [&](Index j) { return scaling.from_caller(data(row, j), j); });
    HighRow& added = high.emplace_back();
    added.row = row;
    added.q = q;
    added.influence.assign(q.begin() + 1, q.end());
    factor.backward(added.influence.data());
    for (Index k = 0; k < size(); ++k) p[0] += combinations_[k][0] * q[k];
    for (Index k = 0; k < factor.rank(); ++k) p[1 + factor.basis[k]] = added.influence[k];
    added.projection.assign(p, p + cols);
  }
  const Matrix<DD> sums =
      residual_products(data, scaling, projections, Precision::double_double, job, rows.data());
  for (Index s = 0; s < length(high); ++s) {
    const double own = dot(high[s].q, high[s].q).hi;  // p[i]
    const double one_less_leverage = sums[s][cols].hi / own;
    if (std::sqrt(one_less_leverage) <= kErrorsInLeverageOne * equations_.error) continue;
    high[s].one_less_leverage = one_less_leverage;
    high[s].weighted_residual = -dot(sums[s], combinations_[size()], cols).hi / own;
  }
  return high;
}

double RowCoordinates::squares_without(const HighRow& row, Job& job) const {
  const Index cols = combinations_.cols();
  Matrix<DD> residual(1, cols);
  std::copy_n(combinations_[size()], cols, residual[0]);
  add_multiple(DD{row.weighted_residual / row.one_less_leverage}, row.projection.data(), cols,
               residual[0]);
  return residual_products(data, scaling, residual, Precision::double_double, job,
                           &row.row)[0][cols]
      .hi;
}

}  // namespace linregc
