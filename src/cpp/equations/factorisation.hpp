// A root B of the normal equations' matrix, with B B^T = X^T W X + alpha I on the basis features.
// It is Cholesky's factor, after any large factor has been eliminated.
#pragma once

#include <memory>

#include "equations/eliminated_levels.hpp"

namespace linregc {

// Vectors of rank() entries follow the order of `basis`.
class Factorisation {
 public:
  // `penalty` is empty, or has a number for each feature. `of_levels` is as for
  // EliminatedLevels::remainder.
  Factorisation(const Moments& moments, bool fit_intercept, const RankTest& test,
                Precision precision, Job& job, const std::vector<double>& penalty = {},
                Cholesky::Inverse inverse = Cholesky::Inverse::wanted,
                Precision of_levels = Precision::double_double);

  [[nodiscard]] Index rank() const { return length(basis); }

  // x = B^-1 x, x = B^-T x, and x = (B B^T)^-1 x.
  void forward(DD* x) const;
  void backward(DD* x) const;
  void solve(DD* x) const;

  [[nodiscard]] double smallest_pivot(const std::vector<double>& norm) const {
    return dense.smallest_pivot(levels ? moments_->levels.range.without_levels(norm) : norm);
  }
  [[nodiscard]] Cholesky::Spectrum spectrum(const std::vector<double>& norm, Job& job) const;

  // B^-1 has a row for each of dense.rank(), one for the constant, and one for each level. These
  // give the levels' entries in the first kind: those of one row, and in float64 a row for each
  // level.
  [[nodiscard]] std::vector<DD> inverse_at_levels(Index k) const;
  [[nodiscard]] Matrix<double> inverse_at_levels(const Cholesky::Spectrum& spectrum,
                                                 Job& job) const;

  // Null without a large factor.
  std::unique_ptr<const EliminatedLevels> levels;
  // Of the other features, by their places. Its basis comes first in `basis`.
  Cholesky dense;
  std::vector<Index> basis;      // the independent features
  std::vector<Index> dependent;  // the others, but for the empty levels

 private:
  [[nodiscard]] std::vector<DD> by_level(const DD* x) const;
  [[nodiscard]] std::vector<DD> by_place(const DD* x) const;
  void write_levels(const std::vector<DD>& values, DD* x) const;

  const Moments* moments_;
  bool fit_intercept_;
};

}  // namespace linregc
