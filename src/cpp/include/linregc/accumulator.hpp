// Least squares and the lasso from one pass over data that comes in chunks.
#pragma once

#include <memory>
#include <vector>

#include "linregc/lasso.hpp"

namespace linregc {

struct Moments;

struct UpdateOptions : RunOptions {
  MatrixView sample_weight;
};

struct SolveOptions : RunOptions {
  double alpha = 0;
  bool fit_intercept = true;
  const char* const* names = nullptr;  // optional, one for each feature: for warnings
  bool positive = false;
  WeightKind weight_kind = WeightKind::relative;  // of all the weights so far
};

// X'WX is `values` times 4^exponent, which may itself be beyond the range of a double.
struct ScaledGram {
  std::vector<double> values;  // features x features
  int exponent = 0;
};

// The double-double moments of all the rows seen, in O(features^2) memory. The levels of the
// largest factor take memory only in proportion to their number. Copies are independent.
// A call that throws leaves it as it was.
class LINREGC_API Accumulator {
 public:
  // The first chunk with a row of positive weight fixes the number of features and targets.
  void update(const MatrixView& X, const MatrixView& y, const UpdateOptions& options = {});
  void merge(const Accumulator& other);
  // The same rows with other columns: each is one of these by its number, or, for -1, all zero.
  // This is how a factor's level joins in a later chunk.
  [[nodiscard]] Accumulator rearranged(const std::vector<Index>& features,
                                       const std::vector<Index>& targets) const;
  [[nodiscard]] LeastSquaresFit solve(const SolveOptions& options = {}) const;
  [[nodiscard]] LassoFit lasso(const LassoOptions& options) const;  // which ignores their weights

  // The features' weighted cross products, about their means if `centred`, and otherwise about 0.
  [[nodiscard]] ScaledGram gram_matrix(bool centred) const;

  // All three are 0 while it is empty.
  [[nodiscard]] Index features() const;
  [[nodiscard]] Index targets() const;
  [[nodiscard]] Index n_samples() const;

  // The whole state, as finite numbers. Importing a damaged one throws InputError.
  [[nodiscard]] std::vector<double> export_state() const;
  static Accumulator import_state(const double* state, Index size);

 private:
  std::shared_ptr<const Moments> moments_;  // null while empty
};

}  // namespace linregc
