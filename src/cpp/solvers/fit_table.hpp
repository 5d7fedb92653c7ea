// What the fits of one grouped or rolling call share: their data, units, options and output.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "kernels/lanes.hpp"
#include "linalg/moments.hpp"
#include "linalg/penalty.hpp"
#include "linregc/many_fits.hpp"

namespace linregc {

class FitTable {
 public:
  // Checks the shapes and the options. Without `window`, min_rows defaults to the parameter count.
  FitTable(const MatrixView& X, const MatrixView& y, std::optional<Index> window,
           const ManyFits& out, const ManyFitsOptions& options, Job& running);
  FitTable(const FitTable&) = delete;
  FitTable& operator=(const FitTable&) = delete;
  ~FitTable() = default;

  // Whether the row is finite and has a positive weight.
  [[nodiscard]] bool is_usable(Index row);

  // Of the usable rows among row_at(0) to row_at(count - 1).
  [[nodiscard]] Moments moments_of(Index count, const std::function<Index(Index)>& row_at);

  // Each writes fit number `fit`. The first takes one lane of the results of LaneKernels::solve.
  void write_lane(Index fit, Index rows, const double* results) const;
  void write_moments(Index fit, const Moments& moments);
  void write_too_short(Index fit, Index rows);

  // Throws if any row was skipped that should not have been. `what` names the fits.
  ManyFitsSummary finish(Index fits, const char* what, bool short_fits_are_news);

  Dataset data;
  Job& job;
  const kernels::LaneKernels& kernels = kernels::active<kernels::LaneKernels>();
  Index min_rows;
  Frame frame;  // the columns' typical sizes; each fit has its own shifts
  kernels::LaneProblem problem{};
  bool lanes_apply = true;
  std::atomic<bool> skipped_a_row{false};

 private:
  void write(Index fit, const LeastSquaresFit& result) const;

  ManyFits out_;
  LeastSquaresOptions regression_;
  Missing missing_;
  std::vector<double> scale_;
  std::vector<double> epsilon_;
  Penalty penalty_;
  std::atomic<Index> too_short_{0};
  std::atomic<Index> rank_deficient_{0};
};

}  // namespace linregc
