// The mean squared residual of a regression and its gradient, as functions of the coefficients.
#pragma once

#include <memory>
#include <vector>

#include "moments/moments.hpp"
#include "runtime/switches.hpp"

namespace linregc {

// Whether X is sparse, and has too many columns for their cross products.
inline bool is_past_cross_products(const Design& X) {
  return X.is_sparse() && switches::sparse_cross_products.is_exceeded_by(X.cols());
}

// Everything is in the units of `scaling`, whose shifts are the columns' means. The columns are
// centred, so the caller adds what the mean residual contributes. Means are weighted.
class SquaredLoss {
 public:
  // Data that is narrow, apart from one large factor, is read once, into its moments. Other data is
  // swept at each call.
  static std::unique_ptr<SquaredLoss> of(const Dataset& data, Job& job);

  SquaredLoss() = default;
  SquaredLoss(const SquaredLoss&) = delete;
  SquaredLoss& operator=(const SquaredLoss&) = delete;
  virtual ~SquaredLoss() = default;

  // For r = X * coef - y[target]: returns mean(r^2), and sets gradient = mean(r * x), which is half
  // its derivative.
  virtual double evaluate(Index target, const double* coef, double* gradient) = 0;
  // out = mean((x . v) * x)
  virtual void curvature(const double* v, double* out) = 0;

  // Null if the loss is taken from the rows.
  [[nodiscard]] virtual const Moments* moments() const { return nullptr; }

  Index rows = 0;  // of positive weight
  Scaling scaling;
  double weight = 0;  // of all the rows
  std::vector<DD> centre;
  std::vector<double> deviation;  // the root mean square about the centre
  LevelRange levels;              // of a large factor

 protected:
  // These fill in the fields above. Column `col` is column `from` of the moments.
  void describe_rows(const Moments& moments, Index columns);
  void describe_column(Index col, const Moments& moments, Index from);

 private:
  static std::unique_ptr<SquaredLoss> from_moments(Moments moments, Job& job);
  static std::unique_ptr<SquaredLoss> without_levels(const Dataset& data, Job& job);
  static std::unique_ptr<SquaredLoss> from_sparse_rows(const Dataset& data, Job& job);
  static std::unique_ptr<SquaredLoss> from_rows(const Dataset& data, Job& job);
};

}  // namespace linregc
