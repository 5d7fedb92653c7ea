// Two-stage least squares from the moments of [X, endogenous, instruments, y].
//
// By the theorem of Frisch, Waugh and Lovell, X can be taken out of the other columns first. The
// endogenous coefficients then regress y's coordinates along the instruments on their features'.
#pragma once

#include "equations/normal_equations.hpp"

namespace linregc {

// A number for each of the moments' columns. With an intercept, those are taken about their means.
using Combination = std::vector<DD>;

struct IvColumns {
  Index exogenous;
  Index endogenous;
  Index instruments;

  [[nodiscard]] Index features() const { return exogenous + endogenous; }
};

// All quantities are in the units of the moments, which must outlive it.
class TwoStages {
 public:
  TwoStages(const Moments& all, const IvColumns& counts, bool with_intercept, Job& job);

  [[nodiscard]] DD product(const Combination& a, const Combination& b) const {
    return dot(a, times(b));
  }
  [[nodiscard]] std::vector<DD> coordinates(const Combination& column) const;
  // What the instruments leave of a column that X has been taken out of.
  [[nodiscard]] Combination less_instruments(Combination column) const;
  // The same values as coefficients of [1, columns], when those are read in exact_scaling().
  [[nodiscard]] std::vector<DD> for_rows(const Combination& column) const;

  // Whether the error of the moments leaves the digits that least squares promises. `of_all`
  // regresses y on all the other columns.
  [[nodiscard]] bool is_accurate(const NormalEquations& of_all, Job& job) const;

  const Moments& moments;
  IvColumns columns;
  bool fit_intercept;
  Index exogenous_rank = 0;
  // Among the moments' columns: those that X explains, and the endogenous features of which the
  // instruments predict nothing new. The latter get the coefficient 0.
  std::vector<Index> explained;
  std::vector<Index> unidentified;

  std::vector<Combination> instruments;      // orthonormal, and orthogonal to X
  std::vector<Combination> first_residuals;  // of each endogenous feature's first stage
  std::vector<std::vector<DD>> strength;     // each endogenous feature's coordinates
  Combination residual;                      // y less the features times their coefficients

 private:
  // A column less its regression on X. The norms are of its terms, and of their rounding.
  struct Remainder {
    Combination column;
    double size;
    double rounding;
  };
  [[nodiscard]] std::vector<DD> times(const Combination& column) const {
    return moments.times(column, fit_intercept, moments.features);
  }
  std::vector<Remainder> take_out_exogenous(Job& job);
  [[nodiscard]] RankTest test_of(const Remainder* first, Index count) const;
  void make_instruments_orthonormal(const Remainder* first, Job& job);
  void solve(const Remainder* endogenous, const Combination& y, Job& job);
};

// The least-squares coefficients of `target` on some vectors, with 0 for those that `test` finds
// dependent, which are added to `dependent`.
std::vector<DD> regress_on_vectors(const std::vector<std::vector<DD>>& vectors,
                                   const std::vector<DD>& target, RankTest test,
                                   std::vector<Index>& dependent, Job& job);

}  // namespace linregc
