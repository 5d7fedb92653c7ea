#include "equations/null_space.hpp"

namespace linregc {

NullSpace::NullSpace(const NormalEquations& equations, const std::vector<ColumnFit>& regressions,
                     Job& job)
    : equations_(equations),
      vectors_(length(equations.factor.dependent), equations.moments.features),
      errors_(vectors_.rows(), vectors_.cols()) {
  const Index d = vectors_.cols();
  const std::vector<Index>& basis = equations.factor.basis;
  for (const ColumnFit& regression : regressions) {
    if (regression.column >= d) continue;
    job.checkpoint();
    const double limit = equations.noise_in(regression);
    const std::vector<DD> coef = without_noise(regression, limit);
    const double noise = limit / equations.spectrum.smallest;
    DD* vector = vectors_[length(own_)];
    double* error = errors_[length(own_)];
    own_.push_back(regression.column);
    vector[regression.column] = {1};
    DD constant = equations.centre(regression.column);
    double reach = std::abs(constant.hi);
    double leverage = 1;
    double terms = equations.moments.uncentred_norm(regression.column);
    for (Index k = 0; k < length(basis); ++k) {
      if (coef[k].hi == 0) continue;
      vector[basis[k]] = -coef[k];
      error[basis[k]] = noise / equations.test.norm[basis[k]];
      terms += std::abs(coef[k].hi) * equations.moments.uncentred_norm(basis[k]);
      constant -= coef[k] * equations.centre(basis[k]);
      reach += std::abs(coef[k].hi * equations.centre(basis[k]).hi);
      leverage += std::abs(equations.centre(basis[k]).hi) * std::sqrt(equations.moments.weight.hi) /
                  equations.test.norm[basis[k]];
    }
    dependencies_.push_back({regression.column, std::sqrt(regression.rss),
                             equations.size_of(regression), limit, kEpsilon * terms});
    // An error in the vector reaches its constant through the columns' means.
    const double doubt = std::sqrt(regression.rss / equations.moments.weight.hi) * leverage;
    involves_intercept_ =
        involves_intercept_ ||
        std::abs(constant.hi) > (kRankTolerance * reach) + std::min(doubt, 1e-3 * reach);
  }
  for (Index j = 0; j < d && !own_.empty(); ++j) {
    for (Index v = 0; v < vectors_.rows(); ++v) {
      if (vectors_[v][j].hi == 0) continue;
      columns_.push_back(j);
      break;
    }
  }
}

// The slack allows for a row's own rounding, and for 8 times the dependency's typical residual. The
// relative slack allows for the error in v, far from the data.
std::vector<double> NullSpace::constraints() const {
  const Moments& moments = equations_.moments;
  std::vector<double> rows;
  for (Index v = 0; v < vectors_.rows(); ++v) {
    const Dependency& dependency = dependencies_[v];
    double slack =
        (8 * dependency.residual) + (4 * dependency.rounding) + (kRankTolerance * dependency.size);
    for (const Index j : columns_) slack += 2 * std::abs(vectors_[v][j].hi) * moments.rounding(j);
    rows.push_back(slack / std::sqrt(moments.weight.hi));
    const double misfit = dependency.residual > 0 ? dependency.residual / dependency.size : 0;
    rows.push_back(std::clamp(4 * misfit, 1e-9, 0.1));
    for (Index j = 0; j < moments.features; ++j)
      rows.push_back(moments.scaling.from_caller(vectors_[v][j].hi, j));
  }
  return rows;
}

NullSpace NullSpace::without(const std::vector<bool>& marked) const {
  NullSpace rest = *this;
  const Index count = std::count(marked.begin(), marked.end(), false);
  rest.vectors_ = Matrix<DD>(count, vectors_.cols());
  rest.errors_ = Matrix<double>(count, vectors_.cols());
  rest.own_.clear();
  rest.dependencies_.clear();
  for (Index v = 0; v < vectors_.rows(); ++v) {
    if (marked[v]) continue;
    std::copy_n(vectors_[v], vectors_.cols(), rest.vectors_[length(rest.own_)]);
    std::copy_n(errors_[v], vectors_.cols(), rest.errors_[length(rest.own_)]);
    rest.own_.push_back(own_[v]);
    rest.dependencies_.push_back(dependencies_[v]);
  }
  return rest;
}

// Rounding puts small entries on columns that have no part in a dependency. On a column of tiny
// units even those would steer the least-norm answer, so entries that cannot be told from zero
// become zero.
std::vector<DD> NullSpace::without_noise(const ColumnFit& regression, double limit) const {
  const Cholesky& factor = equations_.factor;
  const Index rank = factor.rank();
  std::vector<DD> kept = regression.coef;
  std::vector<Index> doubtful;
  for (Index k = 0; k < rank; ++k) {
    const double size = std::abs(kept[k].hi) * equations_.test.norm[factor.basis[k]];
    if (size <= limit) {
      kept[k] = {};
    } else if (size * equations_.spectrum.smallest <= limit) {
      doubtful.push_back(k);
    }
  }
  // Nearly collinear columns carry larger noise, which goes if it cancels among them.
  const auto is_noise = [&](Index k) {
    double variance = 0;
    for (Index j = k; j < rank; ++j) variance += square(factor.inverse(j, k).hi);
    return std::abs(kept[k].hi) <= limit * std::sqrt(variance);
  };
  doubtful.erase(
      std::remove_if(doubtful.begin(), doubtful.end(), [&](Index k) { return !is_noise(k); }),
      doubtful.end());
  std::vector<double> change(rank);
  for (const Index k : doubtful) {
    for (Index j = 0; j <= k; ++j) change[j] += kept[k].hi * factor.lower(factor.basis[k], j).hi;
  }
  if (safe_norm(change.data(), rank) <= limit) {
    for (const Index k : doubtful) kept[k] = {};
  }
  return kept;
}

DD NullSpace::in_caller_units(Index vector, Index col) const {
  const std::vector<int>& exponent = equations_.moments.scaling.exponent;
  return times_two_to(vectors_[vector][col], exponent[own_[vector]] - exponent[col]);
}

// Subtracts the multiple of a vector that clears its own column in `row`.
void NullSpace::eliminate(Index vector, DD* row) const {
  const DD multiple = row[own_[vector]];
  if (multiple.hi == 0) return;
  for (const Index j : columns_) row[j] -= multiple * vectors_[vector][j];
}

// The same for another vector. What cancels to within the errors of the two becomes zero.
void NullSpace::eliminate_from(Index vector, Index other) {
  DD* row = vectors_[other];
  const DD multiple = row[own_[vector]];
  if (multiple.hi == 0) return;
  const double of_multiple = errors_[other][own_[vector]];
  for (const Index j : columns_) {
    const DD entry = vectors_[vector][j];
    if (entry.hi == 0) continue;
    double& error = errors_[other][j];
    error += (std::abs(multiple.hi) * errors_[vector][j]) + (of_multiple * std::abs(entry.hi));
    const DD rest = row[j] - (multiple * entry);
    const bool is_real =
        std::abs(rest.hi) > std::min(error, equations_.test.tolerance * std::abs(row[j].hi));
    row[j] = is_real ? rest : DD{};
    if (!is_real) error = 0;
  }
}

// Makes `col` the vector's own column.
void NullSpace::exchange(Index vector, Index col, Matrix<DD>& coef) {
  const DD pivot = vectors_[vector][col];
  const double of_pivot = errors_[vector][col];
  for (const Index j : columns_) {
    const DD entry = vectors_[vector][j] = vectors_[vector][j] / pivot;
    errors_[vector][j] =
        (errors_[vector][j] + (of_pivot * std::abs(entry.hi))) / std::abs(pivot.hi);
  }
  vectors_[vector][col] = {1};
  errors_[vector][col] = 0;
  own_[vector] = col;
  for (Index v = 0; v < vectors_.rows(); ++v) {
    if (v != vector) eliminate_from(vector, v);
  }
  for (Index t = 0; t < coef.rows(); ++t) eliminate(vector, coef[t]);
}

// Each exchange multiplies a determinant by more than kMaxNullEntry, so they come to an end.
void NullSpace::own_the_largest_entries(Matrix<DD>& coef, Job& job) {
  for (bool changed = true; changed;) {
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

// In the caller's units, with the own columns N and the other columns S, the vectors are [T, I].
// The least solution is orthogonal to them, b_N = -T b_S, and b_S solves (I + T^T T) b_S = coef_S.
void NullSpace::minimise_norm(Matrix<DD>& coef, Job& job) {
  if (own_.empty()) return;
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index v = 0; v < vectors_.rows(); ++v) eliminate(v, coef[t]);
  }
  own_the_largest_entries(coef, job);
  std::vector<bool> owned(vectors_.cols());
  for (const Index j : own_) owned[j] = true;
  std::vector<Index> shared;
  std::copy_if(columns_.begin(), columns_.end(), std::back_inserter(shared),
               [&](Index j) { return !owned[j]; });

  const Index size = length(shared);
  const Index count = length(own_);
  Matrix<DD> entries(size, count);  // T^T
  SymmetricMatrix system(size);
  for (Index i = 0; i < size; ++i) {
    job.checkpoint();
    for (Index v = 0; v < count; ++v) entries[i][v] = in_caller_units(v, shared[i]);
    for (Index j = 0; j <= i; ++j) system[i][j] = dot(entries[i], entries[j], count);
    system[i][i] += DD{1};
  }
  const Cholesky factor(system, RankTest::of(system, kStrictRankTolerance / 100),
                        Precision::double_double, job);

  // Any common unit does for the caller's; the middle of the exponents keeps all in range.
  const std::vector<int>& exponent = equations_.moments.scaling.exponent;
  const auto [low, high] =
      std::minmax_element(columns_.begin(), columns_.end(),
                          [&](Index a, Index b) { return exponent[a] < exponent[b]; });
  const int middle = (exponent[*low] + exponent[*high]) / 2;
  std::vector<DD> solution(size);
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index k = 0; k < factor.rank(); ++k) {
      const Index j = shared[factor.basis[k]];
      solution[k] = times_two_to(coef[t][j], middle - exponent[j]);
    }
    factor.solve(solution.data());
    for (Index k = 0; k < factor.rank(); ++k) {
      const Index j = shared[factor.basis[k]];
      coef[t][j] = times_two_to(solution[k], exponent[j] - middle);
    }
    for (Index v = 0; v < count; ++v) {
      DD sum{};
      for (Index k = 0; k < factor.rank(); ++k) sum -= entries[factor.basis[k]][v] * solution[k];
      coef[t][own_[v]] = times_two_to(sum, exponent[own_[v]] - middle);
    }
  }
}

}  // namespace linregc
