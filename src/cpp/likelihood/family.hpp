// A family says how y depends on its linear predictors: a loss, and its first two derivatives.
// Nothing else in this folder has a formula of any one model.
#pragma once

#include <memory>

#include "kernels/softmax.hpp"
#include "likelihood/request.hpp"
#include "linalg/panel.hpp"

namespace linregc {

// A block of rows. Each panel has a column for each linear predictor.
struct Observations {
  Observations(Index predictors, bool is_exact);

  [[nodiscard]] Index padded() const { return round_up(count, kernels::kRowGroup); }

  Index count = 0;
  // Both are 0 in a row that does not count, and past the last row.
  std::array<double, kernels::kBlockRows> y{};
  std::array<double, kernels::kBlockRows> weight{};
  Panel predictor;  // with the offset, until a family of classes puts probabilities in its place
  Panel residual;   // minus the derivative of the weighted loss
  // In an exact pass, what float64 leaves out of those two.
  Panel predictor_low;
  Panel residual_low;
  // 1 less the probability of the row's own class, with all its digits.
  std::array<double, kernels::kBlockRows> complement{};
  // For a distribution: the weighted loss's second derivative, and its expected value.
  std::array<double, kernels::kBlockRows> curvature;
  std::array<double, kernels::kBlockRows> information;
};

class Family {
 public:
  static std::unique_ptr<const Family> of(const PassRequest& request);
  static std::unique_ptr<const Family> of(const Distribution& distribution);
  static std::unique_ptr<const Family> of(const RobustLoss& loss);

  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  // Writes the residuals, and returns the weighted sums of the loss and of the mistakes.
  virtual kernels::ClassSums evaluate(Observations& rows, Index predictors) const = 0;

  // Before that: what a step, which changed the predictors by `moved`, did to the margins.
  [[nodiscard]] virtual Movement movement(const Observations& rows, Index predictors,
                                          const Panel& moved) const = 0;

  // The rest come after it. This is Movement::doubt.
  [[nodiscard]] virtual double doubt(const Observations& rows, Index predictors,
                                     const Panel& moved) const = 0;
  // The second derivative of each row's weighted loss in one predictor.
  virtual void write_curvature(const Observations& rows, Index predictor, double* out) const = 0;
  // For a full Hessian. With one predictor this is the curvature. With more, minus the second
  // derivative in two of them is the product of their factors.
  virtual void write_hessian_factor(const Observations& rows, Index predictor, const Wanted& wanted,
                                    double* out) const = 0;
};

}  // namespace linregc
