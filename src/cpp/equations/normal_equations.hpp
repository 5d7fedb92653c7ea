// The normal equations of a set of moments: factored, solved, and refined against the rows.
#pragma once

#include <vector>

#include "equations/factorisation.hpp"
#include "equations/penalty.hpp"
#include "moments/moments.hpp"

namespace linregc {

// One column of the moments, a target or a dependent feature, regressed on the basis features.
struct ColumnFit {
  Index column = 0;
  std::vector<DD> coef;  // in the order of the basis
  DD level{};            // what refinement adds to the intercept that the means give
  double rss = 0;        // the weighted sum of squared residuals
};

// Which columns may count as dependent.
struct RankPolicy {
  // Those that differ from the others only by their rounding, unless a target needs them. If not,
  // only those that the moments cannot tell apart.
  bool allows_rounding = true;
  double float64_tolerance = kFloat64RankTolerance;
};

// All quantities are in the units of the moments' scaling.
class NormalEquations {
 public:
  // Factors X^T W X + alpha I, in the given precision. In float64, the columns that come out as
  // dependent are only suspected of it.
  NormalEquations(const Moments& summary, bool with_intercept, double alpha, Precision chosen,
                  Job& job, const RankPolicy& policy = {});

  // Solves L L^T coef = X^T W y, with this column as y.
  [[nodiscard]] ColumnFit regress(Index column) const;
  // regress() for each target, if asked, and then for each dependent feature.
  [[nodiscard]] std::vector<ColumnFit> solve(Job& job, bool for_targets = true) const;

  // Whether a regression as it came from regress() is as accurate as linregc promises.
  [[nodiscard]] bool is_accurate(const ColumnFit& regression) const;
  // Whether the moments give 8 digits of its residual sum of squares.
  [[nodiscard]] bool knows_rss(const ColumnFit& regression) const;
  // Corrects regressions from their true residuals until they are accurate; with `all`, each at
  // least once.
  void refine(const Dataset& data, std::vector<ColumnFit>& regressions, Job& job,
              bool all = false) const;

  // A bound on the noise in a feature's dependency: the rank test's, or less if it holds closely.
  [[nodiscard]] double noise_in(const ColumnFit& regression) const;
  // How many dependent columns are not simply constant.
  [[nodiscard]] Index varying_dependents() const;
  // Whether the rank or a dependency might differ, if the stored values were known to be exact.
  [[nodiscard]] bool rounding_may_decide() const;
  // Whether a feature's residual may be too small for even double-double moments to show, given
  // that its square is known to this fraction of the regression's squared size.
  [[nodiscard]] bool may_be_exact(const ColumnFit& regression, double relative_error) const;
  // Whether the model has a constant: an intercept, or a combination of the features.
  [[nodiscard]] bool spans_constant() const;

  // The point that the regression passes through: a column's mean, or 0 without an intercept.
  [[nodiscard]] DD centre(Index col) const { return fit_intercept ? moments.mean(col) : DD{}; }
  // Where the standard errors are centred. Beside a large factor it is a point with no level on.
  [[nodiscard]] DD centre_of_errors(Index col) const {
    return factor.levels ? factor.levels->centre(col) : centre(col);
  }
  // centre() less a shift, without the rounding of the mean itself.
  [[nodiscard]] DD centre_from(double shift, Index col) const;
  // The residual of a regression, in a scaling of the moments' units, as coefficients of [1, X] and
  // of the targets from `first_target` on. `out` starts as zeros.
  void write_residual(const ColumnFit& regression, const Scaling& scaling, Index first_target,
                      DD* out) const;
  [[nodiscard]] double sum_of_squares(Index col) const {
    return moments.product(col, col, fit_intercept).hi;
  }

  // The norm of the terms that a regression's residual is made of.
  [[nodiscard]] double size_of(const ColumnFit& regression) const;
  [[nodiscard]] Index degrees_of_freedom() const {
    return std::max<Index>(
        0, moments.rows - moments.absorbed - factor.rank() - (fit_intercept ? 1 : 0));
  }
  // Whether the fit of a target is exact, to within the target's own rounding.
  [[nodiscard]] bool fits_exactly(const ColumnFit& regression) const {
    return regression.rss <= square(kRoundingsInATarget * moments.rounding(regression.column));
  }

  [[nodiscard]] bool is_ridge() const { return !penalty.size.empty(); }

  const Moments& moments;
  bool fit_intercept;
  Precision precision;
  double unit_error;  // of the factor: that of the moments, or of float64
  Penalty penalty;    // empty without ridge
  RankTest test;
  Factorisation factor;
  Cholesky::Spectrum spectrum;
  // The relative error of a solve: also the factor by which a step of refinement shrinks an error.
  double error = 0;

 private:
  Factorisation factored(double alpha, const RankPolicy& policy, Job& job);

  // Sets to 0 the coefficients that the penalty holds there.
  void clear_held(std::vector<DD>& coef) const;
  // The error that a solve leaves in the fitted values of a regression, relative to its size.
  [[nodiscard]] double solver_noise() const;
  [[nodiscard]] double scaled_norm(const std::vector<DD>& coef) const;
  bool refine_from_moments(ColumnFit& fit, const Scaling& scaling) const;
  void refine_from_rows(const Dataset& data, const Scaling& scaling,
                        std::vector<ColumnFit*> pending, Index first_target, Index targets,
                        Job& job) const;
  [[nodiscard]] std::vector<DD> residual_sums(const ColumnFit& regression) const;
  bool refinement_step(ColumnFit& regression, const Scaling& scaling, const DD* sums) const;
};

}  // namespace linregc
