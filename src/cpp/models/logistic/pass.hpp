// One pass over the rows, for the loss of logistic regression and its derivatives.
//
// Class 0 has the score 0. Each other class has a row of coefficients for [1, X, y] in the
// request's scaling, of which the last is 0.
#pragma once

#include "data/split_reader.hpp"
#include "kernels/softmax.hpp"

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

// Sums over the rows, in units of the scaling's weights. They add up over parts of the rows.
class PassSums {
 public:
  explicit PassSums(const PassRequest& request);

  // `against` and `along` are the squares by which the direction lowers and raises the rows'
  // margins.
  // `doubt` is the probability that it is still taking from wrong classes.
  enum Scalar : std::uint8_t { loss, mistakes, against, along, doubt, scalars };
  DD& operator[](Scalar which) { return values[which]; }
  double operator()(Scalar which) const { return values[which].hi; }
  // For `totals`: each class's weight. `along` then counts the rows.
  DD* totals() { return &values[scalars]; }
  // Of the log likelihood, for class 1 + a; or the Hessian of the loss times the direction.
  DD* gradient(Index a) { return &values[scalars + (a * cols_)]; }
  // For classes a > b: the products of [1, X] under their probabilities multiplied, as a packed
  // lower triangle.
  DD* curvature(Index a, Index b) {
    return &values[scalars + (classes_ * cols_) + (((a * (a - 1) / 2) + b) * triangle())];
  }
  [[nodiscard]] Index triangle() const { return cols_ * (cols_ - 1) / 2; }

  std::vector<DD> values;

 private:
  Index classes_;
  Index cols_;
};

// The largest of the classes that rows of positive weight have. Throws InputError if y holds
// anything but whole numbers below `limit`.
Index last_class(const Dataset& data, Index limit, Job& job);

PassSums sum_rows(const Dataset& data, const PassRequest& request, Job& job);

// The probabilities of a few rows at a time.
class ClassReader {
 public:
  ClassReader(const Split& split, const PassRequest& request);

  kernels::ClassSums read(Index row, Index count);
  [[nodiscard]] Index padded() const { return round_up(count_, kernels::kRowGroup); }
  // A column for each class: the scores that other coefficients give those rows.
  void write_scores(const Matrix<DD>& coef, const Panel& out);
  // The same for one combination of the columns.
  void write_combination(const DD* coef, double* out);
  // A row of weight 0 may hold anything, and so may one that another thread writes to.
  [[nodiscard]] Index class_of(Index i) const {
    return label[i] > 0 ? static_cast<Index>(std::min(label[i], real(request_.classes() - 1))) : 0;
  }
  // For a class: whether it is a row's own, less its probability.
  [[nodiscard]] double residual(Index c, Index i) const {
    return label[i] == real(c) ? rest[i] : -probability[c][i];
  }

  SplitReader rows;
  const kernels::Block* block =
      nullptr;  // null if rough; its rows are times a root of the sample weight
  Panel probability;
  std::array<double, kernels::kBlockRows> label{};
  std::array<double, kernels::kBlockRows> class_weight{};
  std::array<double, kernels::kBlockRows> weight{};    // with that of the class
  std::array<double, kernels::kBlockRows> per_root{};  // 1 over that root, or 0
  std::array<double, kernels::kBlockRows> rest{};

 private:
  void read_weights();

  const Dataset& data_;
  const PassRequest& request_;
  bool has_class_weights_;
  Index row_ = 0;
  Index count_ = 0;
  std::vector<double> scales_;
  std::vector<double> unscaled_;  // coefficients
  std::array<double, kernels::kBlockRows> low_{};
};

}  // namespace linregc
