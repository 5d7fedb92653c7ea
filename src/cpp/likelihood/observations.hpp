// Reads blocks of rows for a family: y, the weights and the linear predictors.
#pragma once

#include "data/block_products.hpp"
#include "data/residuals.hpp"
#include "likelihood/family.hpp"

namespace linregc {

// Fills in the count, y and the weights, with those of the classes or with the trials.
void read_outcomes(const Dataset& data, const PassRequest& request, Index row, Index count,
                   Observations& rows);
// Adds the dataset's offset and the logarithm of its exposure, if it has them, to the first
// predictor.
void add_offset(const Dataset& data, Index row, Observations& rows);

// Products with [1, X] in double-double, for a block of rows.
class ExactProducts {
 public:
  explicit ExactProducts(const Split& split) : split_(split), reader_(split) {}

  void read(Index row, Index count);
  // For coefficients of [1, X, y], of which the last is 0.
  void multiply(const DD* coef, double* out, double* out_low);
  // The same for each row of a matrix of them.
  void multiply(const Matrix<DD>& coef, const Panel& out, const Panel& out_low);
  [[nodiscard]] OwnValue level(Index i) const {
    const auto [level, value] = reader_.level(i);
    return {level, value * per_root_[i]};
  }
  // It overwrites both parts of the column.
  void add_transposed(double* in, double* in_low, ResidualSums& sums);

 private:
  const Split& split_;
  SplitReader reader_;
  const kernels::Block* block_ = nullptr;
  // The reader's rows are times a root of their weights. This is 1 over it, or 0.
  std::array<double, kernels::kBlockRows> per_root_{};
};

// Writes a single linear predictor, with the offset, for blocks of rows that have their outcomes.
class LinearPredictors {
 public:
  // The data and the scaling must outlive it, and it its writers.
  LinearPredictors(const Dataset& data, const Scaling& scaling, const Parameters& coef);

  [[nodiscard]] std::function<void(Index row, Observations& rows)> make_writer() const;

 private:
  const Dataset& data_;
  BlockProducts products_;
  BlockProducts::Operand coef_;
  // These are for integers that are too long for float64.
  std::unique_ptr<Split> split_;
  Matrix<DD> exact_coef_;
};

// As ExactProducts takes them.
Matrix<DD> exact_rows(const Parameters& coef, Index width);

// The largest of the classes that rows of positive weight have. Throws InputError if y holds
// anything but whole numbers below `limit`.
Index last_class(const Dataset& data, Index limit, Job& job);
// Adds each class's weight, and the count of rows.
void add_class_totals(const Dataset& data, const PassRequest& request, PassSums& sums, Job& job);

}  // namespace linregc
