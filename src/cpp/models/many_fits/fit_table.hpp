// What the fits of one grouped or rolling call share: their data, units, options and output.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "equations/penalty.hpp"
#include "kernels/small_fits.hpp"
#include "linregc/many_fits.hpp"
#include "moments/moments.hpp"

namespace linregc {

class FitTable {
 public:
  // Checks the shapes and the options.
  FitTable(const Design& X, const Design& y, std::optional<Index> window, const ManyFits& out,
           const ManyFitsOptions& options, Job& running);
  FitTable(const FitTable&) = delete;
  FitTable& operator=(const FitTable&) = delete;
  ~FitTable() = default;

  // Throws unless the argument of that name has as many rows as X.
  void require_rows(const char* name, Index rows) const;

  [[nodiscard]] bool is_too_short(Index fit, Index rows) const {
    return rows < min_rows || (!is_early.empty() && is_early[fit]);
  }
  // Whether the row is finite and has a positive weight.
  [[nodiscard]] bool is_usable(Index row);

  [[nodiscard]] Moments moments_of(const RowList& list);  // of those that are usable

  // Nothing if the fit needs its rows.
  [[nodiscard]] std::optional<LeastSquaresFit> fit_moments(const Moments& moments) const;
  [[nodiscard]] LeastSquaresFit fit_rows(const Dataset& rows) const;
  [[nodiscard]] Index parameters(Index rank) const {
    return rank + (problem.fit_intercept ? 1 : 0);
  }

  // Each writes fit number `fit`. The first takes one lane of the results of
  // SmallFitKernels::solve. The first two return false if the fit needs its rows, for its range or
  // for its digits.
  [[nodiscard]] bool write_batched(Index fit, Index rows, const double* results,
                                   std::optional<double> freedom = {}) const;
  [[nodiscard]] bool write_moments(Index fit, const Moments& moments);
  void write_rows(Index fit, const RowList& list);  // as a single fit would, of the usable ones
  void write_too_short(Index fit, Index rows);
  // By default its degrees of freedom are the rows less the parameters.
  void write(Index fit, LeastSquaresFit result, std::optional<double> freedom = {});
  // Gives the fit of the window that ends at a place to the other rows of its time.
  void copy_to_tied_rows(const Windows& windows, Index last) const;
  void prefetch(Index fit) const;  // the memory that it is to be written to

  // Throws if any row was skipped that should not have been. `what` names the fits.
  ManyFitsSummary finish(Index fits, const char* what, bool warns_of_short_fits);

  Dataset data;
  Job& job;
  const kernels::SmallFitKernels& kernels = kernels::active<kernels::SmallFitKernels>();
  Index min_rows;
  std::vector<bool> is_early;  // empty, or whether each fit is NaN as its window is not yet full
  Scaling scaling;             // the columns' typical sizes; each fit has its own shifts
  kernels::SmallFitProblem problem{};
  bool can_batch = true;
  bool suits_lanes = true;
  std::atomic<bool> skipped_a_row{false};

 private:
  // Which rows of a block are usable. Two threads may both look, and will find the same.
  struct Block {
    std::atomic<bool> is_known{false};
    std::array<std::atomic<std::uint64_t>, kernels::kBlockRows / 64> usable{};
  };

  void find_usable_rows(Index block);
  [[nodiscard]] RowList usable(const RowList& list);
  void write_nothing(Index fit, Index rows) const;

  ManyFits out_;
  LeastSquaresOptions regression_;
  Missing missing_;
  std::vector<double> scale_;
  std::vector<double> epsilon_;
  std::vector<double> units_;  // for each target, of its coefficients and then its intercept
  Penalty penalty_;
  std::vector<Block> blocks_;
  std::atomic<Index> too_short_{0};
  std::atomic<Index> out_of_range_{0};
  std::atomic<Index> unconverged_{0};
  std::atomic<Index> rank_deficient_{0};
};

}  // namespace linregc
