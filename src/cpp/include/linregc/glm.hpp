// Generalised linear models, which minimise the deviance + alpha * |coef|^2.
#pragma once

#include "linregc/likelihood.hpp"

namespace linregc {

// The covariance cannot be hc2 or hc3. If it is classical, it uses the expected information, and in
// a family with no dispersion any weight of k counts as k rows.
struct GlmOptions : RegressionOptions, ErrorOptions, FamilyOptions {
  // As in LeastSquaresOptions.
  std::vector<const Index*> absorb;
  std::vector<Index> base_columns;
  // With many columns they take most of the time. A fit that absorbs or separates has them even so.
  bool standard_errors = true;
};

// Its coefficients and its uncertainty are those of the linear predictor, without the offset.
struct GlmFit : LikelihoodFit {
  Link link = Link::automatic;  // as it was chosen, so never automatic
  bool has_offset = false;
  bool has_exposure = false;
  double deviance = 0;
  double null_deviance = 0;  // of an intercept and the offset
  double dispersion = 0;     // Pearson's, also where the family fixes it at 1
  // NaN but for the negative binomial. An estimate is infinite if y varies no more than Poisson's.
  double theta = 0;
  double in_sample_error = 0;  // the deviance over the total weight
};

LINREGC_API GlmFit glm(const MatrixView& X, const MatrixView& y, const GlmOptions& options);

// Writes each row's mean to `out`. Throws InputError unless the offset and the exposure are given
// just if they were to the fit. A fit with absorbed effects needs means_of_predictors().
LINREGC_API void predict_means(const GlmFit& fit, const MatrixView& X, const MatrixView& offset,
                               const MatrixView& exposure, double* out,
                               const RunOptions& options = {});

// These take a column of linear predictors without the offset, and write a number for each. A NaN
// among the predictors gives NaN.

// The mean, which for the binomial is a probability.
LINREGC_API void means_of_predictors(const MatrixView& predictors, const FamilyOptions& family,
                                     double* out, const RunOptions& options = {});

// The response residual of the binomial is one of shares. The squares of the deviance residuals add
// up to the deviance. `family` must have its theta.
enum class ResidualKind : std::uint8_t { response, pearson, deviance };
LINREGC_API void glm_residuals(const MatrixView& predictors, const MatrixView& y,
                               const MatrixView& sample_weight, const FamilyOptions& family,
                               ResidualKind kind, double* out, const RunOptions& options = {});

}  // namespace linregc
