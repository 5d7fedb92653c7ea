// Each fold's error under ridge at each alpha.
#pragma once

#include <memory>

#include "linregc/least_squares.hpp"
#include "models/least_squares/least_squares.hpp"
#include "moments/folds.hpp"

namespace linregc {

// The weighted squares of the held-out residuals, summed over the targets.
class RidgeErrors {
 public:
  // Goes through the products of the columns or of the rows, and so reads the data once, unless it
  // is past both.
  static std::unique_ptr<RidgeErrors> of(const Dataset& data, const FoldRows& rows,
                                         bool fit_intercept, Job& job);

  RidgeErrors(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : data_(data), rows_(rows), fit_intercept_(fit_intercept), job_(job) {}
  RidgeErrors(const RidgeErrors&) = delete;
  RidgeErrors& operator=(const RidgeErrors&) = delete;
  virtual ~RidgeErrors() = default;

  // A row for each alpha, and a column for each fold.
  virtual Matrix<double> squares(const std::vector<double>& alphas) = 0;
  // The fit of all the rows.
  virtual LeastSquaresFit fit(double alpha) = 0;

  [[nodiscard]] virtual const FoldWeights& weights() const = 0;

  // Unless it is null, leaving out each row also writes the residuals: alphas x rows x targets.
  double* residuals = nullptr;
  // Likewise for other folds, each target's mean squared error: alphas x folds x targets.
  double* target_errors = nullptr;

 protected:
  // Sums squares_of(t) over the targets, for the alpha at the place a.
  template <class SquaresOf>
  double sum_over_targets(Index a, Index fold, const SquaresOf& squares_of) {
    double sum = 0;
    for (Index t = 0; t < data_.y.cols() && !std::isnan(sum); ++t) {
      const double squares = squares_of(t);
      sum += squares;
      if (target_errors != nullptr) {
        target_errors[(((a * rows_.count()) + fold) * data_.y.cols()) + t] =
            times_two_to(squares / weights().of_fold[fold], 2 * weights().exponent);
      }
      job_.checkpoint();
    }
    return sum;
  }

  [[nodiscard]] LeastSquaresOptions with_alpha(double alpha) const {
    return ridge_options(alpha, fit_intercept_);
  }

  const Dataset& data_;
  const FoldRows& rows_;
  bool fit_intercept_;
  Job& job_;
};

}  // namespace linregc
