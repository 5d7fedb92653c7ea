#include "likelihood/family.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

const kernels::SoftmaxKernels& formulas() { return kernels::active<kernels::SoftmaxKernels>(); }

double above_cutoff(double probability, const Wanted& wanted) {
  return probability < wanted.cutoff ? 0 : probability;
}

// A margin that moved by 1 or more has its whole probability in doubt.
double share_in_doubt(double change) { return std::min(1.0, square(change)); }

Movement as_movement(const kernels::MarginChanges& changes) {
  return {changes.rise, changes.fall, changes.change, 0};
}

// Two classes, and the log odds of the second. With p for the probability of a row's own class:
//   loss = -log p,  residual = +-(1 - p),  curvature = p (1 - p).
class Binomial final : public Family {
 public:
  kernels::ClassSums evaluate(Observations& rows, Index /*predictors*/) const override {
    return formulas().logistic(rows.predictor[0], rows.padded(), rows.y.data(), rows.weight.data(),
                               rows.complement.data(), rows.residual[0]);
  }

  [[nodiscard]] Movement movement(const Observations& rows, Index /*predictors*/,
                                  const Panel& moved) const override {
    return as_movement(formulas().margin_changes(rows.predictor[0], moved[0], 1, rows.padded(),
                                                 rows.y.data(), rows.weight.data()));
  }

  [[nodiscard]] double doubt(const Observations& rows, Index /*predictors*/,
                             const Panel& moved) const override {
    double sum = 0;
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] > 0) sum += rows.complement[i] * share_in_doubt(moved[0][i]);
    }
    return sum;
  }

  void write_curvature(const Observations& rows, Index /*predictor*/, double* out) const override {
    const double* own = rows.predictor[0];
    for (Index i = 0; i < rows.padded(); ++i) out[i] = rows.weight[i] * own[i] * rows.complement[i];
  }

  void write_hessian_factor(const Observations& rows, Index /*predictor*/, const Wanted& wanted,
                            double* out) const override {
    const double* own = rows.predictor[0];
    for (Index i = 0; i < rows.count; ++i) {
      out[i] = rows.weight[i] * std::max(above_cutoff(own[i], wanted), wanted.floor) *
               above_cutoff(rows.complement[i], wanted);
    }
  }
};

// A predictor for each class, whose softmax gives the probabilities p:
//   loss = -log p[y],  residual[c] = [c is y] - p[c],  Hessian = diag(p) - p p^T.
class Multinomial final : public Family {
 public:
  kernels::ClassSums evaluate(Observations& rows, Index predictors) const override {
    if (rows.predictor_low) subtract_own_predictor(rows, predictors);
    const kernels::ClassSums sums =
        formulas().softmax(rows.predictor[0], predictors, rows.padded(), rows.y.data(),
                           rows.weight.data(), rows.complement.data());
    for (Index c = 0; c < predictors; ++c) {
      formulas().residuals(rows.predictor[c], real(c), rows.padded(), rows.y.data(),
                           rows.weight.data(), rows.complement.data(), rows.residual[c]);
    }
    if (rows.residual_low) balance_residuals(rows, predictors);
    return sums;
  }

  [[nodiscard]] Movement movement(const Observations& rows, Index predictors,
                                  const Panel& moved) const override {
    return as_movement(formulas().margin_changes(rows.predictor[0], moved[0], predictors,
                                                 rows.padded(), rows.y.data(), rows.weight.data()));
  }

  [[nodiscard]] double doubt(const Observations& rows, Index predictors,
                             const Panel& moved) const override {
    double sum = 0;
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] == 0) continue;
      const double own = moved[class_of(rows, i)][i];
      for (Index c = 0; c < predictors; ++c)
        sum += rows.predictor[c][i] * share_in_doubt(own - moved[c][i]);
    }
    return sum;
  }

  void write_curvature(const Observations& rows, Index predictor, double* out) const override {
    const double* p = rows.predictor[predictor];
    for (Index i = 0; i < rows.padded(); ++i) {
      const double rest = rows.y[i] == real(predictor) ? rows.complement[i] : 1 - p[i];
      out[i] = rows.weight[i] * p[i] * rest;
    }
  }

  void write_hessian_factor(const Observations& rows, Index predictor, const Wanted& wanted,
                            double* out) const override {
    for (Index i = 0; i < rows.count; ++i) {
      const double floor = rows.y[i] == real(predictor) ? wanted.floor : 0;
      const double p = above_cutoff(rows.predictor[predictor][i], wanted);
      out[i] = std::sqrt(rows.weight[i]) * std::max(p, floor);
    }
  }

 private:
  static Index class_of(const Observations& rows, Index i) { return static_cast<Index>(rows.y[i]); }

  // Only differences matter, and a large part that several classes share would round them.
  static void subtract_own_predictor(Observations& rows, Index predictors) {
    for (Index i = 0; i < rows.count; ++i) {
      const Index label = class_of(rows, i);
      const DD own{rows.predictor[label][i], rows.predictor_low[label][i]};
      for (Index c = 0; c < predictors; ++c)
        rows.predictor[c][i] = (DD{rows.predictor[c][i], rows.predictor_low[c][i]} - own).hi;
    }
  }

  // Makes a row's residuals add up to exactly 0, which a direction that moves several classes
  // together depends on.
  static void balance_residuals(Observations& rows, Index predictors) {
    for (Index i = 0; i < rows.padded(); ++i) {
      DD sum{};
      for (Index c = 0; c < predictors; ++c) {
        sum += DD{rows.residual[c][i]};
        rows.residual_low[c][i] = 0;
      }
      rows.residual_low[class_of(rows, i)][i] = -sum.hi;
    }
  }
};

}  // namespace

Observations::Observations(Index predictors, bool is_exact)
    : predictor(predictors, kBlockRows, true), residual(predictors, kBlockRows, true) {
  if (!is_exact) return;
  predictor_low = Panel(predictors, kBlockRows, true);
  residual_low = Panel(predictors, kBlockRows, true);
}

std::unique_ptr<const Family> Family::of(const PassRequest& request) {
  if (request.distribution) return of(*request.distribution);
  if (request.robust) return of(*request.robust);
  if (request.classes() == 2) return std::make_unique<Binomial>();
  return std::make_unique<Multinomial>();
}

}  // namespace linregc
