#include "models/quantile/problem.hpp"

#include <numeric>

#include "data/residuals.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

double largest_target(const Design& y, Job& job) {
  double largest = 0;
  std::array<double, kBlockRows> block;
  RowParts(y.rows(), 1).for_each_block(0, job, [&](Index row, Index count) {
    y.read_column(row, count, 0, block.data());
    largest = std::max(largest, largest_of(block.data(), count));
  });
  return largest;
}

// The lowest decile of the sizes of y, less its zeros, which outliers do not move. It is taken from
// a sample, unless that has only zeros.
double lowest_decile(const Design& y) {
  constexpr Index kSample = 256;
  std::vector<double> sample;
  for (const Index step : {divide_up(y.rows(), kSample), Index{1}}) {
    for (Index row = 0; row < y.rows(); row += step) {
      if (y(row) != 0) sample.push_back(std::abs(y(row)));
    }
    if (sample.empty()) continue;
    const auto decile = sample.begin() + (length(sample) / 10);
    std::nth_element(sample.begin(), decile, sample.end());
    return *decile;
  }
  return 0;
}

// Levels come first, since the simplex method then places each by reading only its own rows.
std::vector<Index> columns_to_fit(const NormalEquations& equations, bool is_penalised) {
  std::vector<Index> columns = equations.factor.basis;
  if (is_penalised) {
    columns.resize(equations.moments.features);
    std::iota(columns.begin(), columns.end(), 0);
  }
  std::sort(columns.begin(), columns.end());
  std::stable_partition(columns.begin(), columns.end(),
                        [&](Index col) { return equations.moments.levels.range.contains(col); });
  for (Index& col : columns) ++col;
  if (equations.fit_intercept) columns.push_back(0);
  return columns;
}

}  // namespace

QuantileProblem::QuantileProblem(const Dataset& rows, const NormalEquations& equations,
                                 double quantile, double l1, Job& job)
    : data(rows),
      moments(equations.moments),
      q(quantile),
      scaling(scaling_of_features(equations)),
      columns(columns_to_fit(equations, l1 > 0)),
      sizes(columns.size(), 1.0),
      penalty(columns.size()),
      weight_scale_(times_two_to(1.0, -scaling.weight_exponent)) {
  require_memory(square(real(width())) * sizeof(DD), "the basis of a quantile regression");
  constexpr int kMaxRange = 850;  // on each side of the unit, which double-double has room for
  const int of_small = safe_exponent(lowest_decile(rows.y));
  exponent = std::max(of_small, safe_exponent(largest_target(rows.y, job)) - kMaxRange);
  small_target = times_two_to(1.0, std::max(of_small - exponent, -kMaxRange));
  scaling.exponent.back() = 0;
  scaling.shift.back() = 0;
  for (Index k = 0; k < width(); ++k) {
    if (columns[k] == 0) continue;
    const Index col = columns[k] - 1;
    const double mean = (moments.mean(col) - DD{scaling.shift[col]}).hi;
    const double size = std::hypot(mean, moments.deviation(col));
    if (size > 0) sizes[k] = size;
    // No slope of the mean loss exceeds the column's size, so a larger penalty changes nothing.
    penalty[k] = moments.weight.hi * std::min(scaling.from_caller(l1, col), 2 * sizes[k]);
  }
}

void QuantileProblem::read_targets(const Design& y, Index row, Index count, DD* out) const {
  std::array<double, kBlockRows> high;
  std::array<double, kBlockRows> low{};
  y.read_column(row, count, 0, high.data());
  if (y.may_have_long_integers()) y.read_column(row, count, 0, low.data(), true);
  const double scale = times_two_to(1.0, -exponent);
  for (Index i = 0; i < count; ++i) out[i] = {high[i] * scale, low[i] * scale};
}

double QuantileProblem::perturbation(Index row, double target) const {
  return kPerturbation * (std::abs(target) + small_target) * (Random(row).uniform() - 0.5);
}

std::vector<DD> QuantileProblem::spread(const std::vector<DD>& coef) const {
  std::vector<DD> all(1 + data.X.cols());
  for (Index k = 0; k < width(); ++k) all[columns[k]] = coef[k];
  return all;
}

double QuantileProblem::size_of(const std::vector<DD>& coef) const {
  double size = 0;
  for (Index k = 0; k < width(); ++k) size += std::abs(coef[k].hi) * sizes[k];
  return size;
}

void QuantileProblem::residuals(const std::vector<DD>& coef, Target target, double* out,
                                Job& job) const {
  // y is subtracted apart, since an outlier would cost the other rows of its block their digits.
  const double zero = 0;
  const Dataset features(data.X, Design::constant(&zero, data.rows()), {});
  const Split split(features, scaling);
  std::vector<DD> combination = spread(coef);
  combination.emplace_back();
  const RowParts parts(data.rows(), 16);
  job.parallel_for(parts.count(), (2 * data.X.entries()) + (10 * real(data.rows())),
                   [&](Index part) {
                     SplitReader reader(split);
                     const Panel predicted(2, kBlockRows);
                     std::array<DD, kBlockRows> y{};
                     parts.for_each_block(part, job, [&](Index row, Index count) {
                       reader.read(row, count);
                       reader.combine(combination.data(), {predicted[0], predicted[1]});
                       if (target != Target::zero) read_targets(data.y, row, count, y.data());
                       if (target == Target::perturbed) {
                         for (Index i = 0; i < count; ++i)
                           y[i].lo += perturbation(row + i, y[i].hi);
                       }
                       for (Index i = 0; i < count; ++i)
                         out[row + i] = (y[i] - DD{predicted[0][i], predicted[1][i]}).hi;
                     });
                   });
}

std::vector<DD> QuantileProblem::sum_rows(const double* multipliers, Job& job) const {
  const Dataset rows(data.X, MatrixView{multipliers, data.rows(), 1, 1, 1}, {});
  Matrix<DD> only_target(1, 1 + rows.columns());
  only_target[0][rows.columns()] = DD{1};
  const Matrix<DD> all =
      residual_products(rows, scaling, only_target, Precision::double_double, job);
  std::vector<DD> sums(columns.size());
  for (Index k = 0; k < width(); ++k) sums[k] = all[0][columns[k]];
  return sums;
}

}  // namespace linregc
