// Firth's objective: the log likelihood plus half the logarithm of the information's determinant.
#pragma once

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// The rows of positive weight. Any basis of the columns has the same optimum, so this one is
// orthogonal.
struct FirthRows {
  Matrix<double> columns;  // a row for each
  std::vector<double> y;
  std::vector<double> weights;
};

struct FirthPoint {
  // The inverse of the information, times v.
  [[nodiscard]] std::vector<double> solve(std::vector<double> v) const;
  // A bound on the rounding of `value`.
  [[nodiscard]] double rounding() const;

  std::vector<double> coef;
  double value = -kInfinity;  // as it stays if the information is singular
  std::vector<double> gradient;
  Matrix<double> factor;  // the information is this lower triangle times its transpose
  Index steps = 0;        // that led here
  bool is_maximum = false;
};

// It has room to work in, so each thread needs its own.
class PenalisedLikelihood {
 public:
  PenalisedLikelihood(const FirthRows& rows, Job& job);

  FirthPoint at(std::vector<double> coef);
  // Climbs until a step is within `tolerance` standard errors, or rounding stops it. Unless `held`
  // is empty, its product with the coefficients does not change.
  FirthPoint maximise(FirthPoint point, const std::vector<double>& held, double tolerance);

 private:
  double factor_information(Matrix<double>& factor);
  FirthPoint search_along(const FirthPoint& from, const std::vector<double>& step);

  const FirthRows& rows_;
  Job& job_;
  Matrix<double> weighted_;  // the columns times the roots of the curvatures, made orthonormal
  std::vector<double> predictors_;
  std::vector<double> roots_;
  std::vector<double> residuals_;
  std::vector<double> half_less_probability_;
  std::vector<double> leverages_;
};

}  // namespace linregc
