// The lasso's and ridge's fits under any loss but the squared one.
#pragma once

#include "models/penalised/solver.hpp"
#include "moments/folds.hpp"
#include "penalty/search.hpp"

namespace linregc {

inline bool has_squared_loss(const FamilyOptions& options) {
  return options.family == GlmFamily::gaussian && Distribution(options).link == Link::identity;
}

// Under the squared loss, an offset is taken from y beforehand.
class ShiftedTarget {
 public:
  ShiftedTarget(const MatrixView& X, const MatrixView& y, const MatrixView& sample_weight,
                const FamilyOptions& options, Job& job);
  ShiftedTarget(const ShiftedTarget&) = delete;
  ShiftedTarget& operator=(const ShiftedTarget&) = delete;
  ~ShiftedTarget() = default;

  // With an offset, fills in the deviances of models that have these mean squared errors.
  void describe(const std::vector<double>& errors, Deviances& fit) const;

  MatrixView view;

 private:
  std::vector<double> differences_;
  double weight_ = 0;
  double null_deviance_ = 0;
};

// The rows, with their checks made.
struct LikelihoodData {
  LikelihoodData(const MatrixView& X, const MatrixView& y, const MatrixView& sample_weight,
                 const FamilyOptions& options, bool fit_intercept, Job& job);
  LikelihoodData(const LikelihoodData&) = delete;
  LikelihoodData& operator=(const LikelihoodData&) = delete;
  ~LikelihoodData() = default;

  Dataset data;
  Response response;
  Loss loss;
};

// The path of all the rows, which can go on.
class LikelihoodPath {
 public:
  LikelihoodPath(const LikelihoodData& rows, const Net& net, Job& job);

  double zeroing_penalty() { return solver_.zeroing_penalty(); }
  void extend(const std::vector<double>& alphas, bool counts_steps);

  LassoFit fit;

 private:
  const Loss& loss_;
  Job& job_;
  NetSolver solver_;
  bool is_classifier_;
};

// The deviance of each fold's held-out rows.
class FoldDeviances {
 public:
  // If `is_for_sum`, an alpha weighs the penalty against the deviance's sum, and not its mean.
  FoldDeviances(const LikelihoodData& rows, const Net& net, const FoldOptions& options,
                bool is_for_sum, Job& job);

  // It must outlive the result.
  [[nodiscard]] FoldLosses losses();
  void add_warnings(Warnings& fit) const;

 private:
  Matrix<double> at(const std::vector<double>& alphas);

  const LikelihoodData& rows_;
  const Net& net_;
  bool is_for_sum_;
  Job& job_;
  FoldRows folds_;
  std::vector<Parameters> starts_;  // each fold's last solution
  bool converged_ = true;
};

}  // namespace linregc
