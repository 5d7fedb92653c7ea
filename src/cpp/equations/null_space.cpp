#include "equations/null_space.hpp"

namespace linregc {
namespace {

// However noisy a dependency is, a constant above this fraction of its terms is real.
constexpr double kMaxConstantError = 1e-3;
// A new row may miss a dependency by these multiples of its typical residual and of its rounding,
// so that rows like the training rows pass.
constexpr double kResidualMargin = 8;
constexpr double kRoundingMargin = 4;
// Far from the data, the error in the dependency itself counts too. It is taken as a multiple of
// the relative residual, within limits that forgive rounding and still catch a plain violation.
constexpr double kMisfitMargin = 4;
constexpr double kMinRelativeSlack = 1e-9;
constexpr double kMaxRelativeSlack = 0.1;
// I + T^T T has full rank, so its factorisation gets a tolerance that drops next to nothing.
constexpr double kLeastNormRankTolerance = kStrictRankTolerance / 100;

Matrix<DD> room_for_vectors(const NormalEquations& equations) {
  const Index count = length(equations.factor.dependent);
  const Index d = equations.moments.features;
  if (count > 0)
    require_memory(6 * sizeof(DD) * real(count) * real(d), "the dependencies among the columns");
  return {count, d};
}

// Solves (I + T^T T) x = b through the smaller of that matrix and I + T T^T.
class LeastNormSystem {
 public:
  // `transposed` is T^T, and must outlive it.
  LeastNormSystem(const Matrix<DD>& transposed, Job& job)
      : transposed_(transposed),
        is_dual_(transposed.cols() < transposed.rows()),
        factor_(factored(job)) {}

  void solve(std::vector<DD>& b) const {
    if (!is_dual_) {
      solve_in_place(b);
      return;
    }
    std::vector<DD> image = times(b);
    solve_in_place(image);
    for (Index i = 0; i < length(b); ++i) b[i] -= dot(transposed_[i], image.data(), length(image));
  }

  // T x
  [[nodiscard]] std::vector<DD> times(const std::vector<DD>& x) const {
    std::vector<DD> image(transposed_.cols());
    for (Index i = 0; i < length(x); ++i)
      add_multiple(x[i], transposed_[i], length(image), image.data());
    return image;
  }

 private:
  [[nodiscard]] Cholesky factored(Job& job) const {
    const Index count = transposed_.cols();
    SymmetricMatrix system(is_dual_ ? count : transposed_.rows());
    for (Index i = 0; i < transposed_.rows(); ++i) {
      if (i % 16 == 0) job.checkpoint();
      const DD* row = transposed_[i];
      if (is_dual_) {
        for (Index v = 0; v < count; ++v) {
          if (row[v].hi != 0) system.add_to_row(v, row[v], row);
        }
      } else {
        for (Index j = 0; j <= i; ++j) system[i][j] = dot(row, transposed_[j], count);
      }
    }
    for (Index i = 0; i < system.rows(); ++i) system[i][i] += DD{1};
    return {system, RankTest::of(system, kLeastNormRankTolerance), Precision::double_double, job};
  }

  void solve_in_place(std::vector<DD>& x) const {
    std::vector<DD> in_order(factor_.rank());
    for (Index k = 0; k < factor_.rank(); ++k) in_order[k] = x[factor_.basis[k]];
    factor_.solve(in_order.data());
    for (Index k = 0; k < factor_.rank(); ++k) x[factor_.basis[k]] = in_order[k];
  }

  const Matrix<DD>& transposed_;
  bool is_dual_;
  Cholesky factor_;
};

}  // namespace

NullSpace::NullSpace(const NormalEquations& equations, const std::vector<ColumnFit>& regressions,
                     Job& job)
    : equations_(equations),
      vectors_(room_for_vectors(equations)),
      errors_(vectors_.rows(), vectors_.cols()) {
  const Index d = vectors_.cols();
  const std::vector<Index>& basis = equations.factor.basis;
  for (const ColumnFit& regression : regressions) {
    if (regression.column >= d) continue;
    job.checkpoint();
    const double limit = equations.noise_in(regression);
    const std::vector<DD> coef = without_noise(regression, limit);
    const double noise = limit / equations.spectrum.smallest;
    DD* vector = vectors_[length(pivot_columns_)];
    double* error = errors_[length(pivot_columns_)];
    pivot_columns_.push_back(regression.column);
    vector[regression.column] = {1};
    DD constant = equations.centre(regression.column);
    double constant_terms = std::abs(constant.hi);
    double amplification = 1;
    double terms = equations.moments.uncentred_norm(regression.column);
    for (Index k = 0; k < length(basis); ++k) {
      if (coef[k].hi == 0) continue;
      vector[basis[k]] = -coef[k];
      error[basis[k]] = noise / equations.test.norm[basis[k]];
      terms += std::abs(coef[k].hi) * equations.moments.uncentred_norm(basis[k]);
      constant -= coef[k] * equations.centre(basis[k]);
      constant_terms += std::abs(coef[k].hi * equations.centre(basis[k]).hi);
      amplification += std::abs(equations.centre(basis[k]).hi) *
                       std::sqrt(equations.moments.weight.hi) / equations.test.norm[basis[k]];
    }
    dependencies_.push_back({regression.column, std::sqrt(regression.rss),
                             equations.size_of(regression), limit, kEpsilon * terms});
    // An error in the vector reaches its constant through the columns' means.
    const double constant_error =
        std::sqrt(regression.rss / equations.moments.weight.hi) * amplification;
    const double max_zero_constant = (kRankTolerance * constant_terms) +
                                     std::min(constant_error, kMaxConstantError * constant_terms);
    if (std::abs(constant.hi) > max_zero_constant) involves_intercept_ = true;
  }
  for (Index j = 0; j < d && !pivot_columns_.empty(); ++j) {
    for (Index v = 0; v < vectors_.rows(); ++v) {
      if (vectors_[v][j].hi == 0) continue;
      columns_.push_back(j);
      break;
    }
  }
}

std::vector<Index> NullSpace::undetermined_columns() const {
  std::vector<Index> all = columns_;
  if (!equations_.factor.levels) return all;
  for (const Index level : equations_.factor.levels->empty)
    all.push_back(equations_.moments.levels.range.first + level);
  std::sort(all.begin(), all.end());
  return all;
}

std::vector<double> NullSpace::constraints() const {
  const Moments& moments = equations_.moments;
  std::vector<double> rows;
  for (Index v = 0; v < vectors_.rows(); ++v) {
    const Dependency& dependency = dependencies_[v];
    double slack = (kResidualMargin * dependency.residual) +
                   (kRoundingMargin * dependency.rounding) + (kRankTolerance * dependency.size);
    for (const Index j : columns_) {
      if (vectors_[v][j].hi != 0) slack += 2 * std::abs(vectors_[v][j].hi) * moments.rounding(j);
    }
    rows.push_back(slack / std::sqrt(moments.weight.hi));
    const double misfit = dependency.residual > 0 ? dependency.residual / dependency.size : 0;
    rows.push_back(std::clamp(kMisfitMargin * misfit, kMinRelativeSlack, kMaxRelativeSlack));
    for (Index j = 0; j < moments.features; ++j)
      rows.push_back(moments.scaling.from_caller(vectors_[v][j].hi, j));
  }
  return rows;
}

NullSpace NullSpace::without(const std::vector<bool>& marked) const {
  NullSpace subspace = *this;
  const Index count = std::count(marked.begin(), marked.end(), false);
  subspace.vectors_ = Matrix<DD>(count, vectors_.cols());
  subspace.errors_ = Matrix<double>(count, vectors_.cols());
  subspace.pivot_columns_.clear();
  subspace.dependencies_.clear();
  for (Index v = 0; v < vectors_.rows(); ++v) {
    if (marked[v]) continue;
    std::copy_n(vectors_[v], vectors_.cols(), subspace.vectors_[length(subspace.pivot_columns_)]);
    std::copy_n(errors_[v], vectors_.cols(), subspace.errors_[length(subspace.pivot_columns_)]);
    subspace.pivot_columns_.push_back(pivot_columns_[v]);
    subspace.dependencies_.push_back(dependencies_[v]);
  }
  return subspace;
}

// Rounding puts small entries on columns that have no part in a dependency. On a column of tiny
// units even those would steer the least-norm answer, so entries that cannot be told from zero
// become zero.
std::vector<DD> NullSpace::without_noise(const ColumnFit& regression, double limit) const {
  const Factorisation& factor = equations_.factor;
  const Index rank = factor.rank();
  std::vector<DD> kept = regression.coef;
  std::vector<Index> suspects;
  for (Index k = 0; k < rank; ++k) {
    const double size = std::abs(kept[k].hi) * equations_.test.norm[factor.basis[k]];
    if (size <= limit) {
      kept[k] = {};
    } else if (size * equations_.spectrum.smallest <= limit) {
      suspects.push_back(k);
    }
  }
  if (suspects.empty()) return kept;
  if (factor.levels) return without_cancelling(std::move(kept), suspects, limit);
  // Nearly collinear columns carry larger noise, which goes if it cancels among them.
  const auto is_noise = [&](Index k) {
    double variance = 0;
    for (Index j = k; j < rank; ++j) variance += square(factor.dense.inverse(j, k).hi);
    return std::abs(kept[k].hi) <= limit * std::sqrt(variance);
  };
  suspects.erase(
      std::remove_if(suspects.begin(), suspects.end(), [&](Index k) { return !is_noise(k); }),
      suspects.end());
  std::vector<double> change(rank);
  for (const Index k : suspects) {
    for (Index j = 0; j <= k; ++j)
      change[j] += kept[k].hi * factor.dense.lower(factor.basis[k], j).hi;
  }
  if (safe_norm(change.data(), rank) <= limit) {
    for (const Index k : suspects) kept[k] = {};
  }
  return kept;
}

// The same where the factor has no whole inverse: the suspects go if together they change next to
// nothing.
std::vector<DD> NullSpace::without_cancelling(std::vector<DD> coef,
                                              const std::vector<Index>& suspects,
                                              double limit) const {
  std::vector<DD> change(equations_.moments.features);
  for (const Index k : suspects) change[equations_.factor.basis[k]] = coef[k];
  if (dot(change, equations_.moments.times(change, equations_.fit_intercept)).hi > square(limit))
    return coef;
  for (const Index k : suspects) coef[k] = {};
  return coef;
}

DD NullSpace::in_caller_units(Index vector, Index col) const {
  const std::vector<int>& exponent = equations_.moments.scaling.exponent;
  return times_two_to(vectors_[vector][col], exponent[pivot_columns_[vector]] - exponent[col]);
}

// Subtracts the multiple of a vector that clears its pivot column in `row`.
void NullSpace::eliminate(Index vector, DD* row) const {
  const DD multiple = row[pivot_columns_[vector]];
  if (multiple.hi == 0) return;
  for (const Index j : columns_) row[j] -= multiple * vectors_[vector][j];
}

// The same for another vector. What cancels to within the errors of the two becomes zero.
void NullSpace::eliminate_from(Index vector, Index other) {
  DD* row = vectors_[other];
  const DD multiple = row[pivot_columns_[vector]];
  if (multiple.hi == 0) return;
  const double multiple_error = errors_[other][pivot_columns_[vector]];
  for (const Index j : columns_) {
    const DD entry = vectors_[vector][j];
    if (entry.hi == 0) continue;
    double& error = errors_[other][j];
    error += (std::abs(multiple.hi) * errors_[vector][j]) + (multiple_error * std::abs(entry.hi));
    const DD difference = row[j] - (multiple * entry);
    const bool is_significant =
        std::abs(difference.hi) > std::min(error, equations_.test.tolerance * std::abs(row[j].hi));
    row[j] = is_significant ? difference : DD{};
    if (!is_significant) error = 0;
  }
}

// Makes `col` the vector's pivot column.
void NullSpace::exchange(Index vector, Index col, Matrix<DD>& coef) {
  const DD pivot = vectors_[vector][col];
  const double pivot_error = errors_[vector][col];
  for (const Index j : columns_) {
    const DD entry = vectors_[vector][j] / pivot;
    vectors_[vector][j] = entry;
    errors_[vector][j] =
        (errors_[vector][j] + (pivot_error * std::abs(entry.hi))) / std::abs(pivot.hi);
  }
  vectors_[vector][col] = {1};
  errors_[vector][col] = 0;
  pivot_columns_[vector] = col;
  for (Index v = 0; v < vectors_.rows(); ++v) {
    if (v != vector) eliminate_from(vector, v);
  }
  for (Index t = 0; t < coef.rows(); ++t) eliminate(vector, coef[t]);
}

// Each exchange multiplies a determinant by more than kMaxNullEntry, so they come to an end.
void NullSpace::pivot_on_largest_entries(Matrix<DD>& coef, Job& job) {
  bool changed = true;
  while (changed) {
    changed = false;
    for (Index v = 0; v < vectors_.rows(); ++v) {
      const auto smaller = [&](Index a, Index b) {
        return std::abs(in_caller_units(v, a).hi) < std::abs(in_caller_units(v, b).hi);
      };
      const Index col = *std::max_element(columns_.begin(), columns_.end(), smaller);
      if (!(std::abs(in_caller_units(v, col).hi) > kMaxNullEntry)) continue;
      exchange(v, col, coef);
      changed = true;
      job.checkpoint();
    }
  }
}

// In the caller's units, with the pivot columns N and the other columns S, the vectors are [T, I].
// The least solution is orthogonal to them, b_N = -T b_S, and b_S solves (I + T^T T) b_S = coef_S.
void NullSpace::minimise_norm(Matrix<DD>& coef, Job& job) {
  if (pivot_columns_.empty()) return;
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index v = 0; v < vectors_.rows(); ++v) eliminate(v, coef[t]);
  }
  pivot_on_largest_entries(coef, job);
  std::vector<bool> is_pivot(vectors_.cols());
  for (const Index j : pivot_columns_) is_pivot[j] = true;
  std::vector<Index> other_columns;
  std::copy_if(columns_.begin(), columns_.end(), std::back_inserter(other_columns),
               [&](Index j) { return !is_pivot[j]; });

  const Index size = length(other_columns);
  const Index count = length(pivot_columns_);
  Matrix<DD> entries(size, count);  // T^T
  for (Index v = 0; v < count; ++v) {
    job.checkpoint();
    for (Index i = 0; i < size; ++i) entries[i][v] = in_caller_units(v, other_columns[i]);
  }
  const LeastNormSystem system(entries, job);

  // Any common unit does for the caller's; the middle of the exponents keeps all in range.
  const std::vector<int>& exponent = equations_.moments.scaling.exponent;
  const auto [low, high] =
      std::minmax_element(columns_.begin(), columns_.end(),
                          [&](Index a, Index b) { return exponent[a] < exponent[b]; });
  const int middle = (exponent[*low] + exponent[*high]) / 2;
  std::vector<DD> solution(size);
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index i = 0; i < size; ++i)
      solution[i] = times_two_to(coef[t][other_columns[i]], middle - exponent[other_columns[i]]);
    system.solve(solution);
    for (Index i = 0; i < size; ++i)
      coef[t][other_columns[i]] = times_two_to(solution[i], exponent[other_columns[i]] - middle);
    const std::vector<DD> image = system.times(solution);
    for (Index v = 0; v < count; ++v)
      coef[t][pivot_columns_[v]] = times_two_to(-image[v], exponent[pivot_columns_[v]] - middle);
  }
}

}  // namespace linregc
