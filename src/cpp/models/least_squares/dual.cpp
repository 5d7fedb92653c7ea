#include "models/least_squares/dual.hpp"

#include <numeric>

namespace linregc {

Dual::Dual(const SymmetricMatrix& products, std::vector<Index> chosen,
           const std::vector<DD>& weights, bool fit_intercept)
    : rows(std::move(chosen)), products_(products), weights_(weights) {
  if (fit_intercept) {
    const auto heaviest = std::max_element(
        rows.begin(), rows.end(), [&](Index a, Index b) { return weights[a].hi < weights[b].hi; });
    heaviest_ = *heaviest;
    rows.erase(heaviest);
  }
  for (const Index row : rows)
    with_heaviest_.push_back(fit_intercept ? products(row, heaviest_) - products.diagonal(heaviest_)
                                           : DD{});
  relative_ = SymmetricMatrix(length(rows));
  for (Index i = 0; i < length(rows); ++i) {
    const DD* from = products[rows[i]];
    DD* to = relative_[i];
    for (Index j = 0; j <= i; ++j) to[j] = from[rows[j]];
    const DD own = fit_intercept ? products(rows[i], heaviest_) : DD{};
    if (own.hi == 0 && (!fit_intercept || products.diagonal(heaviest_).hi == 0)) continue;
    for (Index j = 0; j <= i; ++j) to[j] = (to[j] - own) - with_heaviest_[j];
  }
}

// A row so light that this overflows has no amount either way.
double Dual::per_amount(Index row, double alpha) const {
  constexpr double kLargest = 0x1p900;  // leaves room for sums in double-double
  return std::min(alpha / weights_[row].hi, kLargest);
}

SymmetricMatrix Dual::matrix(double alpha) const {
  SymmetricMatrix matrix = relative_;
  if (heaviest_ < 0) return matrix;
  const std::vector<DD> ones(rows.size(), {1});
  for (Index i = 0; i < length(rows); ++i)
    matrix.add_to_row(i, {per_amount(heaviest_, alpha)}, ones.data());
  return matrix;
}

std::vector<double> Dual::diagonal(double alpha) const {
  std::vector<double> diagonal(rows.size());
  for (Index i = 0; i < length(rows); ++i) diagonal[i] = per_amount(rows[i], alpha);
  return diagonal;
}

Cholesky Dual::factor(double alpha, double tolerance, Precision precision,
                      Cholesky::Inverse inverse, Job& job) const {
  const SymmetricMatrix system = matrix(alpha);
  const std::vector<double> added = diagonal(alpha);
  RankTest test = RankTest::of(system, tolerance);
  for (Index i = 0; i < system.rows(); ++i)
    test.norm[i] = std::sqrt(std::max(0.0, system.diagonal(i).hi + added[i]));
  return {system, test, precision, job, added, inverse};
}

ShiftedSolver Dual::solver(Job& job) const {
  return {relative_, diagonal(1), heaviest_ < 0 ? 0 : per_amount(heaviest_, 1), job};
}

std::vector<DD> Dual::relative(const std::vector<DD>& values) const {
  std::vector<DD> chosen(rows.size());
  for (Index i = 0; i < length(rows); ++i)
    chosen[i] = heaviest_ < 0 ? values[rows[i]] : values[rows[i]] - values[heaviest_];
  return chosen;
}

DD Dual::heaviest_residual(const std::vector<DD>& amount, double alpha) const {
  if (heaviest_ < 0) return {};
  return -(std::accumulate(amount.begin(), amount.end(), DD{}, [](DD a, DD b) { return a + b; }) *
           DD{per_amount(heaviest_, alpha)});
}

std::vector<DD> Dual::residuals(const std::vector<DD>& amount, double alpha) const {
  std::vector<DD> values(rows.size(), -heaviest_residual(amount, alpha));
  for (Index i = 0; i < length(rows); ++i) values[i] += amount[i] * DD{per_amount(rows[i], alpha)};
  return values;
}

std::vector<DD> Dual::products_of(Index row) const {
  const DD own = heaviest_ < 0 ? DD{} : products_(row, heaviest_);
  std::vector<DD> values(rows.size());
  for (Index j = 0; j < length(rows); ++j)
    values[j] = (products_(row, rows[j]) - own) - with_heaviest_[j];
  return values;
}

DD Dual::level(const std::vector<DD>& y, const std::vector<DD>& amount, double alpha) const {
  return heaviest_ < 0 ? DD{} : y[heaviest_] - heaviest_residual(amount, alpha);
}

}  // namespace linregc
