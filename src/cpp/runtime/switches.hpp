// The sizes at which one method gives way to another. Tests move them, so that small data reaches
// both sides. Sizes of tiles and tasks do not belong here.
#pragma once

#include <atomic>

#include "linregc/common.hpp"

namespace linregc {

class Switch {
 public:
  constexpr Switch(const char* name, Index limit) noexcept : name_(name), limit_(limit) {}

  // Ask this last in a condition, so that each answer stands for a method that was used.
  template <class Number>
  [[nodiscard]] bool is_exceeded_by(Number size) {
    const bool is_exceeded = size > static_cast<Number>(limit());
    std::atomic<bool>& seen = is_exceeded ? was_exceeded_ : was_kept_;
    // Only the first answer is written, so threads do not contend for the cache line.
    if (!seen.load(std::memory_order_relaxed)) seen.store(true, std::memory_order_relaxed);
    return is_exceeded;
  }
  [[nodiscard]] Index limit() const { return limit_.load(std::memory_order_relaxed); }

  // The rest is for tests. Setting a limit forgets the earlier answers.
  void set_limit(Index limit) {
    limit_ = limit;
    was_kept_ = false;
    was_exceeded_ = false;
  }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] bool was_kept() const { return was_kept_; }
  [[nodiscard]] bool was_exceeded() const { return was_exceeded_; }

 private:
  const char* name_;
  std::atomic<Index> limit_;
  std::atomic<bool> was_kept_{false};
  std::atomic<bool> was_exceeded_{false};
};

// Each is also listed in bindings/module.cpp, and crossed in tests/contract.
namespace switches {

// So many dummies, read as dense columns, cost less than the double-double sums of sparse data.
inline Switch dummies_as_dense{"dummies_as_dense", 32};
// Past this, the slabs' quicker products repay the packing of a panel into them.
inline Switch columns_without_repacking{"columns_without_repacking", 63};
// The cross products of so many sparse columns take 50 MB in double-double. More are iterated on.
inline Switch sparse_cross_products{"sparse_cross_products", 2500};
// So many levels of a factor cost little as dense cross products. More are eliminated.
inline Switch levels_without_elimination{"levels_without_elimination", 128};
// A table of so many pairs of a level and another sparse column takes 72 MB. More are listed.
inline Switch level_pairs_in_table{"level_pairs_in_table", 4'000'000};
// The products of so many columns are cheap however few the rows are. More are swept at each call.
inline Switch wide_loss_from_moments{"wide_loss_from_moments", 64};
// Centring fills in the zeros, which more dummies than this could not afford.
inline Switch dummies_to_centre{"dummies_to_centre", 4096};
// With no more targets, packing a block of rows to predict costs more than it saves.
inline Switch targets_without_packing{"targets_without_packing", 3};

// Least squares. For so many products, double-double costs no time.
inline Switch products_in_double_double{"products_in_double_double", 100'000};
// For so many columns, a factor in double-double costs no time.
inline Switch factor_in_double_double{"factor_in_double_double", 64};
// The products of so many columns are quick however few the rows. More use the rows' products.
inline Switch wide_by_columns{"wide_by_columns", 127};
// Past so many columns, wide data goes without standard errors, which take the columns' products.
inline Switch wide_standard_errors{"wide_standard_errors", 500};
// Ridge on more columns of very tall data saves more by float32 products than its passes cost.
// choose_method.cpp counts other shapes in the same terms.
inline Switch ridge_in_float64{"ridge_in_float64", 350};
// For so few alphas, a factor for each is quicker than one tridiagonal form for all.
inline Switch alphas_by_factors{"alphas_by_factors", 5};
// The products of so many rows of wide sparse data take 50 MB. More are only iterated on.
inline Switch ridge_cv_by_rows{"ridge_cv_by_rows", 2500};

// Absorbed effects. The exact rank takes a dense Cholesky factor of the smaller factors' levels.
// With more levels, that would cost more than the fit.
inline Switch levels_for_exact_rank{"levels_for_exact_rank", 1500};
// Past this ratio of those levels cubed to the cycles that form their system, a sparse factor is
// tried.
inline Switch work_for_dense_rank{"work_for_dense_rank", 1000};
// So many levels take too few steps of conjugate gradients to repay forming their system.
inline Switch levels_without_forming{"levels_without_forming", 32};
// Beside a factor with rows enough to meet them all, so few levels are read without indices.
inline Switch levels_in_full_columns{"levels_in_full_columns", 32};
// Conjugate gradients that need no more steps are quicker than a sparse factor of the levels.
inline Switch steps_before_eliminating{"steps_before_eliminating", 100};
// That factor may have so many entries for each of the largest factor's, which bounds its memory.
inline Switch fill_per_entry{"fill_per_entry", 16};
// Leaving out a cluster factors the dense products of so many levels. With more, it sweeps again.
inline Switch levels_to_leave_out{"levels_to_leave_out", 400};

// The lasso. Past so many columns, wide data is solved on a working set of them.
inline Switch wide_lasso_by_columns{"wide_lasso_by_columns", 500};
// One alpha on a working set takes a few passes, each as dear as the products of some 100 columns.
inline Switch single_lasso_by_columns{"single_lasso_by_columns", 500};
// A path eliminates a factor that has more than so many levels for each other column.
inline Switch levels_per_lasso_column{"levels_per_lasso_column", 2};
// An alpha takes about so many sweeps of coordinates, which replace an active set that costs more.
inline Switch sweeps_for_active_set{"sweeps_for_active_set", 100};
// Past so many entries of X, a family's working set repays its copy even among few columns.
inline Switch entries_without_working_set{"entries_without_working_set", 100'000};

// Likelihoods. The Hessian of so many parameters takes 128 MB. More go to L-BFGS.
inline Switch parameters_to_factor{"parameters_to_factor", 4000};
// A Hessian may cost so many passes: Newton's method takes a few, and L-BFGS a few dozen passes.
inline Switch passes_for_hessian{"passes_for_hessian", 8};
// A Hessian of so many cycles costs no time, however many passes that is.
inline Switch cycles_for_hessian{"cycles_for_hessian", 300'000};
// The optimum of a sample of so many rows is too far from the whole's to save a step.
inline Switch sample_too_small{"sample_too_small", 999};
// The preconditioner's block holds up to so many dense columns, whose products take 50 MB.
inline Switch whole_block{"whole_block", 2500};
// Of more columns, or of sparse ones, it holds so many.
inline Switch partial_block{"partial_block", 320};
// A block that costs so many passes is made without waiting to see if L-BFGS is slow.
inline Switch passes_for_block{"passes_for_block", 6};

// Quantiles. With so few rows for each coefficient, a band of them would be most of them.
inline Switch quantile_rows_per_column{"quantile_rows_per_column", 100};
// So few coefficients take too few pivots to repay an interior-point start.
inline Switch quantile_columns_by_pivots{"quantile_columns_by_pivots", 24};

// Many fits. A longer or wider group is fitted more quickly by itself, with blocked products.
inline Switch group_rows_in_lanes{"group_rows_in_lanes", 512};
inline Switch group_features_in_lanes{"group_features_in_lanes", 32};
// With more features, the blocked factorisation of one window is quicker.
inline Switch window_features_in_lanes{"window_features_in_lanes", 128};
// With more features, a short window is quicker to sum afresh.
inline Switch short_window_features_in_lanes{"short_window_features_in_lanes", 55};
// The most numbers that a lane keeps for a segment's heads all at once. More are made in stretches.
inline Switch window_heads_at_once{"window_heads_at_once", 16'384};
// A solve in lanes cannot be interrupted, so its work, features^2 * columns, is held to this.
inline Switch work_in_lanes{"work_in_lanes", Index{1} << 23};

// Perceptrons. With more columns, rounding to 16 bits leaves too many rows in doubt to screen them.
inline Switch screened_columns{"screened_columns", 4096};
// The screen repays its upkeep when mistakes are more than about so many rows apart.
inline Switch gap_without_screen{"gap_without_screen", 12};

}  // namespace switches
}  // namespace linregc
