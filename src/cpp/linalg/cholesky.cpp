#include "linalg/cholesky.hpp"

#include <numeric>
#include <type_traits>

namespace linregc {
namespace {

using kernels::square_root;

constexpr int kPowerIterations = 3;

template <class T>
T narrowed(DD x) {
  if constexpr (std::is_same_v<T, DD>) {
    return x;
  } else {
    return x.hi;
  }
}

Matrix<DD> widened(Matrix<DD>& matrix) { return std::move(matrix); }

Matrix<DD> widened(Matrix<double>& matrix) {
  Matrix<DD> wide(matrix.rows(), matrix.cols());
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) wide[i][j].hi = matrix[i][j];
  }
  matrix = {};
  return wide;
}

// Calls visit(0) to visit(count - 1), each of which takes about `cycles`.
template <class Visit>
void for_each_row(Index count, Index cycles, Job& job, const Visit& visit) {
  constexpr Index kRows = 64;
  job.parallel_for(divide_up(count, kRows), real(count * cycles), [&](Index task) {
    for (Index i = task * kRows; i < std::min(count, (task + 1) * kRows); ++i) visit(i);
  });
}

template <class T>
void factor(const Matrix<DD>& A, const RankTest& test, Job& job, Cholesky& result) {
  constexpr Index kCycles = std::is_same_v<T, DD> ? 8 : 1;  // for each product
  const Index n = length(test.norm);
  std::vector<Index>& basis = result.basis;
  basis.reserve(n);
  Matrix<T> lower(n, n);
  if (n > 64) job.checkpoint();
  Matrix<T> inverse(n, n);
  std::vector<T> leftover(n);  // each column's squared distance from the basis so far
  std::vector<T> coef(n);
  std::vector<Index> waiting(n);
  std::iota(waiting.begin(), waiting.end(), 0);
  for (Index j = 0; j < n; ++j) leftover[j] = narrowed<T>(A[j][j]);

  // A column's regression on the basis is the combination that the rank test judges, and also gives
  // the next column of the inverse.
  const auto regress = [&](Index col) {
    const Index k = length(basis);
    for_each_row(k, kCycles * k / 2, job,
                 [&](Index j) { coef[j] = dot(inverse[j] + j, lower[col] + j, k - j); });
  };
  const auto take = [&](Index col) {
    const Index k = length(basis);
    const T pivot = square_root(leftover[col]);
    const T reciprocal = T{1} / pivot;
    for (Index j = 0; j < k; ++j) inverse[j][k] = -(coef[j] * reciprocal);
    inverse[k][k] = reciprocal;
    lower[col][k] = pivot;
    basis.push_back(col);
    for (const std::vector<Index>* others : {&waiting, &result.dependent}) {
      for_each_row(length(*others), kCycles * k, job, [&](Index i) {
        const Index j = (*others)[i];
        lower[j][k] =
            (narrowed<T>(A.symmetric(j, col)) - dot(lower[j], lower[col], k)) * reciprocal;
        leftover[j] -= lower[j][k] * lower[j][k];
      });
    }
  };

  while (!waiting.empty()) {
    if (n > 64) job.checkpoint();
    // Take the column furthest from the basis, for its size and its rounding.
    const auto clearance = [&](Index j) {
      const double left = nearest(leftover[j]);
      return left > 0 ? left / square((test.tolerance * test.norm[j]) + test.rounding[j]) : 0;
    };
    auto best = waiting.begin();
    double most = 0;
    for (auto it = waiting.begin(); it != waiting.end(); ++it) {
      if (const double c = clearance(*it); c > most) best = it, most = c;
    }
    const Index col = *best;
    waiting.erase(best);
    if (most > 1) regress(col);
    if (most <= 1 ||
        nearest(leftover[col]) <= square(test.limit(col, basis, coef.data(), test.tolerance))) {
      result.dependent.push_back(col);
    } else {
      take(col);
    }
  }
  for (const Index col : test.kept) {
    const auto found = std::find(result.dependent.begin(), result.dependent.end(), col);
    if (found == result.dependent.end() || !(nearest(leftover[col]) > 0)) continue;
    result.dependent.erase(found);
    regress(col);
    take(col);
  }
  result.lower = widened(lower);
  if (n > 64) job.checkpoint();
  result.inverse = widened(inverse);
}

// The largest singular value of the n x n matrix entry(i, j), whose row i is zero outside the
// columns span(i), by power iteration from its longest row.
template <class Entry, class Span>
double largest_singular_value(Index n, const Entry& entry, const Span& span, double* v,
                              double* next, Job& job) {
  double estimate = 0;
  Index longest = 0;
  for (Index i = 0; i < n; ++i) {
    double squares = 0;
    for (auto [j, end] = span(i); j < end; ++j) squares += square(entry(i, j));
    if (squares > estimate) estimate = squares, longest = i;
  }
  // The small constant keeps the start from being orthogonal to the answer.
  std::fill_n(v, n, 0.1 * std::sqrt(estimate / real(n)));
  for (auto [j, end] = span(longest); j < end; ++j) v[j] += entry(longest, j);
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    if (n > 64) job.checkpoint();
    std::fill_n(next, n, 0.0);
    double image = 0;
    for (Index i = 0; i < n; ++i) {
      double sum = 0;
      for (auto [j, end] = span(i); j < end; ++j) sum += entry(i, j) * v[j];
      for (auto [j, end] = span(i); j < end; ++j) next[j] += entry(i, j) * sum;
      image += square(sum);
    }
    estimate = std::max(estimate, std::inner_product(next, next + n, next, 0.0) / image);
    std::swap(v, next);  // growth by at most 1e24 a step stays in range
  }
  return std::sqrt(estimate);
}

}  // namespace

Cholesky::Cholesky(const Matrix<DD>& A, const RankTest& test, Precision precision, Job& job) {
  (precision == Precision::float64 ? factor<double> : factor<DD>)(A, test, job, *this);
}

void Cholesky::forward(DD* x) const {
  for (Index k = 0; k < rank(); ++k) x[k] = (x[k] - dot(lower[basis[k]], x, k)) * inverse[k][k];
}

void Cholesky::backward(DD* x) const {
  for (Index k = 0; k < rank(); ++k) x[k] = dot(inverse[k] + k, x + k, rank() - k);
}

Cholesky::Spectrum Cholesky::spectrum(const std::vector<double>& norm, Job& job) const {
  const Index n = rank();
  if (n <= 1) return {};
  Matrix<double> work(3, n);
  double* reciprocal = work[2];
  for (Index i = 0; i < n; ++i) reciprocal[i] = 1 / norm[basis[i]];
  const double largest = largest_singular_value(
      n, [&](Index i, Index j) { return lower[basis[i]][j].hi * reciprocal[i]; },
      [](Index i) { return std::pair<Index, Index>(0, i + 1); }, work[0], work[1], job);
  const double of_inverse = largest_singular_value(
      n, [&](Index i, Index j) { return inverse[i][j].hi * norm[basis[i]]; },
      [&](Index i) { return std::pair<Index, Index>(i, n); }, work[0], work[1], job);
  return {largest, 1 / of_inverse};
}

}  // namespace linregc
