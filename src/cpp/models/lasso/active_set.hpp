// Minimises coef^T G coef / 2 - c^T coef + the sum of l1[j] |coef[j]| + l2[j] coef[j]^2 / 2,
// exactly.
//
// With the signs of the active coefficients fixed, that is a linear system. Solve it, and move
// towards the solution until a coefficient reaches 0 and leaves. At the solution, let in the
// columns whose gradient beats their penalty. The objective falls at each round, so no set comes
// twice.
#pragma once

#include <utility>
#include <vector>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// A Cholesky factor whose columns come and go.
template <class T>
class GrowingFactor {
 public:
  [[nodiscard]] Index size() const { return length(rows_); }
  [[nodiscard]] const T* row(Index k) const { return rows_[k].data(); }

  // `products` are the new column's with the others, in their order, and the first `solved` have
  // been through forward substitution. Returns false, and adds nothing, if no more than `least` of
  // its squares is new.
  bool add(std::vector<T> products, Index solved, T squares, double least) {
    forward(products, solved);
    const T left = squares - dot(products, products);
    if (!(nearest(left) > least)) return false;
    products.push_back(root_of(left));
    rows_.push_back(std::move(products));
    return true;
  }

  // Rotations take the later rows back to a triangle. A few rows at a time go through all of them,
  // so that each row is read in order.
  void remove(Index place) {
    constexpr Index kRowsAtOnce = 8;
    rows_.erase(rows_.begin() + place);
    std::vector<std::pair<T, T>> rotations;
    for (Index first = place; first < size(); first += kRowsAtOnce) {
      const Index end = std::min(size(), first + kRowsAtOnce);
      for (Index k = place; k < end; ++k) {
        if (k >= first) {
          const T* pair = &rows_[k][k];
          const T norm = root_of((pair[0] * pair[0]) + (pair[1] * pair[1]));
          rotations.emplace_back(pair[0] / norm, pair[1] / norm);
        }
        const auto [cosine, sine] = rotations[k - place];
        for (Index i = std::max(first, k); i < end; ++i) {
          T* pair = &rows_[i][k];
          const T left = (cosine * pair[0]) + (sine * pair[1]);
          pair[1] = (cosine * pair[1]) - (sine * pair[0]);
          pair[0] = left;
        }
      }
      for (Index i = first; i < end; ++i) rows_[i].pop_back();
    }
  }
  void clear() { rows_.clear(); }

  void solve(std::vector<T>& x) const {
    forward(x, 0);
    for (Index k = length(rows_) - 1; k >= 0; --k) {
      x[k] = x[k] / rows_[k][k];
      add_multiple(-x[k], rows_[k].data(), k, x.data());
    }
  }

 private:
  static double root_of(double x) { return std::sqrt(x); }
  static DD root_of(DD x) { return square_root(x); }

  void forward(std::vector<T>& x, Index first) const {
    for (Index k = first; k < length(rows_); ++k)
      x[k] = (x[k] - dot(rows_[k].data(), x.data(), k)) / rows_[k][k];
  }

  std::vector<std::vector<T>> rows_;
};

template <class T>
class ActiveSet {
 public:
  // `error` is that of the products, relative to their columns' norms.
  ActiveSet(Matrix<T> gram, std::vector<T> with_target, double target_norm, double error,
            bool positive, Job& job);

  // These are optional, before the first solve. Norms are for a Gram matrix from which other
  // columns have been eliminated, since its error is relative to what it was before.
  void set_norms(std::vector<double> norms) { norm_ = std::move(norms); }
  void start_from(const std::vector<double>& coef);
  // A column comes in only if more than this share of its norm is new.
  void set_rank_tolerance(double tolerance) { rank_tolerance_ = tolerance; }
  // Exempts a column from `positive`.
  void allow_either_sign(Index j) { is_positive_[j] = false; }

  // Changes c, so that c - G coef is `descent` at these coefficients.
  void set_descent_at(const std::vector<double>& coef, const std::vector<double>& descent);
  // Goes on from the last solution. False if that takes more digits than T has.
  bool solve(std::vector<double> l1, const std::vector<double>& l2);

  [[nodiscard]] const std::vector<T>& coef() const { return coef_; }
  // The fall in the sum of squares, and the norm of the terms that the residual is made of.
  [[nodiscard]] T explained() const { return dot(coef_, with_target_) + dot(coef_, gradient_); }
  [[nodiscard]] double size() const;
  // Where no l1 penalty measures the error: whether rounding leaves the zeros beyond doubt, and the
  // other coefficients as accurate as least squares promises.
  [[nodiscard]] bool is_accurate() const;

 private:
  [[nodiscard]] bool is_constrained(Index j) const { return is_positive_[j] || l1_[j] > 0; }
  // How steeply the loss falls as a coefficient leaves 0.
  [[nodiscard]] double downhill(Index j) const {
    return is_positive_[j] ? nearest(gradient_[j]) : std::abs(nearest(gradient_[j]));
  }
  [[nodiscard]] std::vector<T> products_with_active(Index j) const;
  bool add(Index j, double sign, const T* solved = nullptr, Index count = 0);
  [[nodiscard]] Matrix<T> solved_products(const Index* columns, Index count) const;
  void add_each(const std::vector<Index>& columns, const std::vector<double>& signs);
  void remove(Index place);
  bool refactor();
  void minimise_with_fixed_signs();
  void renew_gradient();
  bool renew_near_gradients(bool has_let_in);
  [[nodiscard]] std::vector<Index> violators(const std::vector<bool>& passed_over) const;
  bool exchange_for(Index j, double sign);
  bool let_in(const std::vector<Index>& columns, std::vector<bool>& passed_over);

  Matrix<T> gram_;
  std::vector<T> with_target_;
  double target_norm_;
  double error_;
  double rank_tolerance_;
  std::vector<bool> is_positive_;
  Job& job_;
  std::vector<double> norm_;
  std::vector<double> l1_;
  std::vector<double> l2_;
  std::vector<T> coef_;
  std::vector<T> gradient_;   // c - G coef, which points downhill
  std::vector<double> sign_;  // 0 unless active
  std::vector<Index> active_;
  GrowingFactor<T> factor_;
};

}  // namespace linregc
