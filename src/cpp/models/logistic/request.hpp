// What a pass over the rows is asked for, and its form as numbers, for rows that are elsewhere.
//
// Class 0 has the score 0. Each other class has a row of coefficients for [1, X, y] in the
// request's scaling, of which the last is 0.
#pragma once

#include "data/scaling.hpp"

namespace linregc {

struct PassRequest {
  enum class Wanted : std::uint8_t {
    totals,
    gradient,
    hessian,
    exact_hessian,
    hessian_times_direction
  };

  [[nodiscard]] Index classes() const { return length(class_weight); }
  [[nodiscard]] Index cols() const { return length(scaling.exponent) + 1; }
  [[nodiscard]] bool wants_hessian() const {
    return wanted == Wanted::hessian || wanted == Wanted::exact_hessian;
  }

  [[nodiscard]] std::vector<double> serialised() const;
  static PassRequest from(const std::vector<double>& numbers);

  Wanted wanted = Wanted::gradient;
  // Float64 will do for the scores and the gradient. It needs dense X without shifts.
  bool is_rough = false;
  Scaling scaling;
  std::vector<double> class_weight;
  Matrix<DD> coef;
  Matrix<DD> direction;  // optional, and shaped the same
  // For the Hessian: the least that a row's own probability counts as, and the least that counts at
  // all.
  double damping = 0;
  double negligible = 0;
};

}  // namespace linregc
