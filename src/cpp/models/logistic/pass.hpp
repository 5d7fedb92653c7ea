// One pass over the rows, for the loss of logistic regression and its derivatives.
#pragma once

#include "data/dataset.hpp"
#include "models/logistic/request.hpp"

namespace linregc {

// Sums over the rows, in units of the scaling's weights. They add up over parts of the rows.
class PassSums {
 public:
  explicit PassSums(const PassRequest& request);

  // `against` and `along` are the squares by which the direction lowers and raises the rows'
  // margins. `doubt` is the probability that it is still taking from wrong classes.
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

}  // namespace linregc
