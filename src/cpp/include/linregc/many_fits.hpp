// Thousands of small regressions in one call: one for each group of rows, or for each window.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "linregc/least_squares.hpp"

namespace linregc {

// The rows that share each key. Keys need not be sorted or contiguous.
class LINREGC_API Groups {
 public:
  // Sorting may take long, so `options.progress` is asked whether to go on.
  Groups(const Index* keys, Index rows, const RunOptions& options = {});

  [[nodiscard]] const std::vector<Index>& keys() const { return keys_; }  // distinct and ascending
  [[nodiscard]] Index count() const { return static_cast<Index>(keys_.size()); }
  [[nodiscard]] Index rows() const { return starts_.back(); }
  [[nodiscard]] Index size(Index group) const { return starts_[group + 1] - starts_[group]; }
  // A group's rows are in their original order.
  [[nodiscard]] Index row(Index group, Index i) const {
    return order_.empty() ? starts_[group] + i : order_[starts_[group] + i];
  }

 private:
  std::vector<Index> keys_;
  std::vector<Index> starts_;
  std::vector<Index> order_;  // empty if the keys came sorted
};

struct ManyFitsOptions : RegressionOptions {
  // A fit with fewer usable rows is NaN, with rank 0. By default that is the number of
  // parameters, and a window must also have reached its full length.
  std::optional<Index> min_rows;
  Missing missing = Missing::raise;
};

// Where to write the results, one fit after another. Each is as in LeastSquaresFit, with classical
// standard errors. Those left null are skipped.
struct ManyFits {
  double* coef = nullptr;              // fits x targets x features
  double* intercept = nullptr;         // fits x targets
  double* coef_stderr = nullptr;       // fits x targets x features
  double* intercept_stderr = nullptr;  // fits x targets
  double* r2 = nullptr;                // fits x targets
  Index* n_samples = nullptr;          // fits
  Index* rank = nullptr;               // fits
};

struct ManyFitsSummary {
  Index too_short = 0;       // fits that are NaN
  Index rank_deficient = 0;  // fits of least norm
  std::string warning;       // empty, unless there is something to say of those
};

// Makes groups.count() fits, in the order of groups.keys().
LINREGC_API ManyFitsSummary grouped_least_squares(const MatrixView& X, const MatrixView& y,
                                                  const Groups& groups, const ManyFits& out,
                                                  const ManyFitsOptions& options = {});

// Makes X.rows fits: fit i is of the window that ends at row i. With no window, it starts at row 0.
LINREGC_API ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                                  std::optional<Index> window, const ManyFits& out,
                                                  const ManyFitsOptions& options = {});

}  // namespace linregc
