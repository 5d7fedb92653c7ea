#include "likelihood/preconditioner.hpp"

#include "kernels/matrix_products.hpp"
#include "linalg/cholesky.hpp"

namespace linregc {
namespace {

// A sum of squares about its mean is known only to this share of the sum about 0.
constexpr double kLeastVariance = 1e-13;
// Predictors share a factor while their curvatures are within a factor of 4. The last group takes
// all that are smaller still.
constexpr int kLogTwoOfGroupRatio = 2;
constexpr int kMaxGroups = 4;
// A sample that has less than this share of a column's variance has missed its few large values.
constexpr double kLeastSampledShare = 0.5;

}  // namespace

double Preconditioner::set_diagonal(PassSums& sums) {
  const Index width = objective_.width();
  const Parameters before = std::exchange(squares_, std::move(sums.curvature_squares));
  means_ = std::move(sums.curvature_sums);
  inverse_diagonal_.resize(squares_.size());
  mean_squares_.assign(width, 0.0);
  variances_.assign(width, 0.0);
  double change = 1;
  for (Index first = 0; first < length(squares_); first += width) {
    const double curvature = squares_[first] = std::max(squares_[first], kMinSquare);
    for (Index j = 0; j < width; ++j) {
      const Index k = first + j;
      means_[k] = objective_.has_intercept() && j > 0 ? means_[k] / curvature : 0;
      const double variance =
          std::max(squares_[k] - (curvature * square(means_[k])), kLeastVariance * squares_[k]);
      const double penalty = objective_.penalty(j) + std::numeric_limits<double>::min();
      inverse_diagonal_[k] = 1 / (variance + penalty);
      mean_squares_[j] += squares_[k];
      variances_[j] += variance;
      if (before.empty()) continue;
      const double ratio = (squares_[k] + penalty) / (before[k] + penalty);
      change = std::max({change, ratio, 1 / ratio});
    }
    if (!objective_.has_intercept()) inverse_diagonal_[first] = 0;
    for (const Index j : dependencies_.redundant()) inverse_diagonal_[first + 1 + j] = 0;
  }
  total_curvature_ = mean_squares_[0];
  for (double& each : mean_squares_) each /= total_curvature_;
  for (const Group& group : groups_) {
    for (const Index c : group.predictors) {
      for (const Index j : group.columns) inverse_diagonal_[(c * width) + j] = 1;
    }
  }
  return change;
}

double Preconditioner::stiffness(Index column) const {
  const double penalty = objective_.penalty(1 + column) + std::numeric_limits<double>::min();
  return variances_[1 + column] / penalty;
}

Index Preconditioner::count_stiffer_than(double ratio) const {
  Index count = 0;
  for (Index j = 0; j < objective_.width() - 1; ++j) count += stiffness(j) > ratio ? 1 : 0;
  return count;
}

std::vector<Index> Preconditioner::stiffest_columns(Index count) const {
  std::vector<bool> is_redundant(objective_.width() - 1);
  for (const Index j : dependencies_.redundant()) is_redundant[j] = true;
  std::vector<Index> columns;
  for (Index j = 0; j < objective_.width() - 1; ++j) {
    if (!is_redundant[j]) columns.push_back(j);
  }
  if (count >= length(columns)) return columns;
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return stiffness(a) > stiffness(b); });
  columns.resize(count);
  std::sort(columns.begin(), columns.end());
  return columns;
}

SymmetricMatrix Preconditioner::centred_block(const std::vector<Index>& leading,
                                              const SymmetricMatrix& products) const {
  const Index size = length(leading);
  const double weight = std::max(products.diagonal(0).hi, kMinSquare);
  std::vector<double> mean(size);
  if (objective_.has_intercept()) {
    for (Index i = 0; i < size; ++i) mean[i] = products[1 + i][0].hi / weight;
  }
  SymmetricMatrix block(size);
  for (Index i = 0; i < size; ++i) {
    const DD* from = products[1 + i] + 1;
    for (Index j = 0; j <= i; ++j) block[i][j] = {from[j].hi - (weight * mean[i] * mean[j])};
  }
  return block;
}

double Preconditioner::smallest_pivot_of(const SymmetricMatrix& block,
                                         const std::vector<Index>& leading) const {
  std::vector<double> penalty;
  penalty.reserve(leading.size());
  for (const Index j : leading) penalty.push_back(objective_.penalty(1 + j));
  const RankTest test = RankTest::of(block, kRankTolerance);
  const Cholesky factor(block, test, Precision::float64, job_, penalty,
                        Cholesky::Inverse::unwanted);
  return factor.dependent.empty() ? factor.smallest_pivot(test.norm) : 0;
}

void Preconditioner::set_block(const std::vector<Index>& leading, const SymmetricMatrix& products) {
  SymmetricMatrix block = centred_block(leading, products);
  smallest_pivot_ = is_stiff() ? smallest_pivot_of(block, leading) : 1;
  for (Index i = 0; i < length(leading); ++i) {
    const double sampled = block[i][i].hi + (kLeastVariance * products.diagonal(1 + i).hi);
    block[i][i] = {std::max(sampled, kLeastSampledShare * variances_[1 + leading[i]])};
  }

  const Index width = objective_.width();
  const auto curvature_of = [&](Index c) { return squares_[c * width]; };
  double largest = 0;
  for (Index c = 0; c < objective_.predictors(); ++c) largest = std::max(largest, curvature_of(c));
  std::vector<Group> groups(kMaxGroups);
  for (Index c = 0; c < objective_.predictors(); ++c) {
    const int level = safe_exponent(largest / curvature_of(c)) / kLogTwoOfGroupRatio;
    groups[std::min(level, kMaxGroups - 1)].predictors.push_back(c);
  }

  for (Group& group : groups) {
    if (group.predictors.empty()) continue;
    double share = 0;  // of the block, for one predictor
    for (const Index c : group.predictors) share += curvature_of(c) / total_curvature_;
    share = std::max(share / real(length(group.predictors)), kEpsilon);
    std::vector<double> penalty;
    penalty.reserve(leading.size());
    for (const Index j : leading) penalty.push_back(objective_.penalty(1 + j) / share);
    const Cholesky factor(block, RankTest::of(block, kRankTolerance), Precision::float64, job_,
                          penalty);
    group.inverse =
        Matrix<double>(factor.rank(), round_up(factor.rank(), kernels::kMinVectorLength));
    for (Index k = 0; k < factor.rank(); ++k) {
      group.columns.push_back(1 + leading[factor.basis[k]]);
      add_multiple(1 / std::sqrt(share), factor.inverse_row(k), k + 1, group.inverse[k]);
    }
    for (const Index c : group.predictors) {
      for (const Index j : group.columns) inverse_diagonal_[(c * width) + j] = 1;
    }
    groups_.push_back(std::move(group));
  }
}

// For `count` of the group's predictors from `first` on.
void Preconditioner::solve_block(const Group& group, Index first, Index count,
                                 Parameters& values) const {
  const Index size = length(group.columns);
  const Index stride = group.inverse.cols();
  const auto row_of = [&](Index c) {
    return &values[group.predictors[first + c] * objective_.width()];
  };
  Matrix<double> given(count, stride);
  for (Index c = 0; c < count; ++c) {
    const double* row = row_of(c);
    for (Index k = 0; k < size; ++k) given[c][k] = row[group.columns[k]];
  }
  // L^-T L^-1, by bands of the triangle that stay in the cache for both products.
  constexpr Index kBand = 32;
  const auto& products = kernels::active<kernels::MatrixProductKernels>();
  Matrix<double> half(count, stride);
  Matrix<double> solved(count, stride);
  for (Index top = 0; top < size; top += kBand) {
    const kernels::Vectors band{group.inverse[top],
                                Dtype::float64,
                                std::min(kBand, size - top),
                                std::min(top + kBand, stride),
                                stride,
                                0};
    products.add_dots(band, {given[0], count, stride}, half[0] + top, stride);
    products.add_combinations(band, {half[0] + top, count, stride}, solved[0], stride);
  }
  for (Index c = 0; c < count; ++c) {
    double* row = row_of(c);
    for (Index k = 0; k < size; ++k) row[group.columns[k]] = solved[c][k];
  }
}

void Preconditioner::solve(Parameters& values) const {
  const Index width = objective_.width();
  const Index predictors = objective_.predictors();
  const double cycles = 2 * real(length(values));
  job_.parallel_for(predictors, cycles, [&](Index c) {
    double* row = &values[c * width];
    const double* mean = &means_[c * width];
    const double* inverse = &inverse_diagonal_[c * width];
    const double of_intercept = row[0];
    for (Index j = 0; j < width; ++j) row[j] = (row[j] - (mean[j] * of_intercept)) * inverse[j];
  });
  for (const Group& group : groups_) {
    constexpr Index kAtOnce = 12;
    const Index count = length(group.predictors);
    const Index tasks = count < 4 ? 1 : round_up(divide_up(count, kAtOnce), 2);
    job_.parallel_for(tasks, real(count) * square(real(length(group.columns))) / 8,
                      [&](Index task) {
                        const Index first = count * task / tasks;
                        solve_block(group, first, (count * (task + 1) / tasks) - first, values);
                      });
  }
  for (Index c = 0; c < predictors; ++c) {
    dependencies_.minimise_norm(&values[(c * width) + 1]);
    values[c * width] -= dot(&means_[c * width], &values[c * width], width);
  }
  if (predictors == 1) return;
  const std::vector<double> mean = common_part(values, width);
  for (Index c = 0; c < predictors; ++c) add_multiple(-1.0, mean.data(), width, &values[c * width]);
}

}  // namespace linregc
