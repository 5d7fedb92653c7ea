// The normal equations of a set of moments: factored, solved, and refined against the rows.
#pragma once

#include <vector>

#include "linalg/cholesky.hpp"
#include "linalg/moments.hpp"
#include "linalg/penalty.hpp"

namespace linregc {

// One column of the moments, a target or a dependent feature, regressed on the basis features.
struct Regression {
  Index column = 0;
  std::vector<DD> coef;  // in the order of the basis
  DD level{};            // what refinement adds to the intercept that the means give
  double rss = 0;        // the weighted sum of squared residuals
};

// All quantities are in the units of the moments' frame.
class NormalEquations {
 public:
  // Factors X^T W X + alpha I, in the given precision. In float64, the columns that come out as
  // dependent are only suspected of it.
  NormalEquations(const Moments& summary, bool with_intercept, double alpha, Precision chosen,
                  Job& job);

  [[nodiscard]] Regression regress(Index column) const;

  // Whether a regression as it came from regress() is as accurate as linregc promises.
  [[nodiscard]] bool is_accurate(const Regression& regression) const;
  // Corrects regressions from their true residuals, until they are.
  void refine(const Dataset& data, std::vector<Regression>& regressions, Job& job) const;

  // The rank test's bound on the residual norm of a feature's regression.
  [[nodiscard]] double dependence_limit(const Regression& regression) const;
  // The same, but lower for a dependency that holds more closely than the test asks.
  [[nodiscard]] double noise_in(const Regression& regression) const;
  // How many dependent columns are not simply constant.
  [[nodiscard]] Index varying_dependents() const;
  // Whether the rank or a dependency might differ, if the stored values were known to be exact.
  [[nodiscard]] bool rounding_may_decide() const;
  // Whether each suspected column is close enough to the basis that its true residual may pass.
  [[nodiscard]] bool suspects_are_plausible(const std::vector<Regression>& regressions) const;

  // The point that the regression passes through: a column's mean, or 0 without an intercept.
  [[nodiscard]] DD centre(Index col) const { return fit_intercept ? moments.mean(col) : DD{}; }
  // The same less a shift, without the rounding of the mean itself.
  [[nodiscard]] DD centre_from(double shift, Index col) const;
  // The residual of a regression as coefficients of [1, X, y], in a frame of the moments' units.
  void write_residual(const Regression& regression, const Frame& frame, DD* out) const;
  [[nodiscard]] double sum_of_squares(Index col) const {
    return moments.product(col, col, fit_intercept).hi;
  }

  [[nodiscard]] bool is_ridge() const { return !penalty.size.empty(); }

  const Moments& moments;
  bool fit_intercept;
  Precision precision;
  Penalty penalty;  // empty without ridge
  RankTest test;
  Cholesky factor;
  Cholesky::Spectrum spectrum;
  // The relative error of a solve: also the factor by which a step of refinement shrinks an error.
  double error = 0;

 private:
  Cholesky factored(double alpha, Job& job);

  // The error that a solve leaves in the fitted values of a regression, relative to its size.
  [[nodiscard]] double solver_noise() const;
  [[nodiscard]] double size_of(const Regression& regression) const;
  [[nodiscard]] double scaled_norm(const std::vector<DD>& coef) const;
  void write_rounded_residual(Regression& regression, const Frame& frame, DD* out) const;
  bool correct(Regression& regression, const Frame& frame, const DD* sums) const;
};

}  // namespace linregc
