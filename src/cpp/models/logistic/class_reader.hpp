// The probabilities of a few rows at a time.
#pragma once

#include "data/split_reader.hpp"
#include "kernels/softmax.hpp"
#include "models/logistic/request.hpp"

namespace linregc {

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
  // Null if the request is rough. Its rows are times a root of the sample weight.
  const kernels::Block* block = nullptr;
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
