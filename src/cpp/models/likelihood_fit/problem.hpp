// The steps that every model takes around minimise(): its rank, its scaling and its warnings.
#pragma once

#include "equations/penalty.hpp"
#include "inference/own_meat.hpp"
#include "likelihood/minimise.hpp"
#include "models/likelihood_fit/describe.hpp"

namespace linregc {

struct Problem {
  Problem() = default;
  // The rows and the job must outlive it.
  Problem(const Dataset& rows, Index class_count, Job& job);
  // For rows that are elsewhere, from their moments. It lacks only its pass.
  Problem(Moments moments, const char* const* column_names, Index class_count,
          const RegressionOptions& options, WeightKind weight_kind, Job& job);

  // Makes its passes over those rows, which must outlive it.
  void ask(const RowsElsewhere& rows);

  // Finds the rank if there is no penalty, and calls `solve` in a scaling of the columns. That
  // returns false if the scaling does not suit the rows, or they hold a value that cannot be used,
  // and is then given one more.
  void solve_in_some_scaling(const RegressionOptions& options, const std::function<bool()>& solve,
                             Job& job);

  // With its scaling and its levels.
  [[nodiscard]] PassRequest request(bool fit_intercept, WeightKind weight_kind) const;
  static Penalty penalty(double alpha, const PassRequest& request);  // empty if alpha is 0
  [[nodiscard]] Objective objective(const PassRequest& request, bool fit_intercept,
                                    const Penalty& penalty) const;
  [[nodiscard]] Workload workload(const Objective& objective, Index rows) const;
  // As minimise(), where wide data may start from the optimum in the span of its rows.
  std::optional<NewtonResult> minimise_from(Objective& objective, double alpha,
                                            const Parameters& start, double objective_at_start,
                                            Index rows, Job& job) const;

  const Dataset* data = nullptr;             // null if the rows are elsewhere
  const RowsElsewhere* elsewhere = nullptr;  // if they can answer more than `pass`
  Design names;
  Objective::Pass pass;
  Scaling scaling;
  Index classes = 2;                 // also for a model that has one predictor and no classes
  std::unique_ptr<ColumnRank> rank;  // without a penalty
};

// Refuses the covariances that are for least squares alone.
void require_likelihood_errors(const ErrorOptions& options, bool absorbs);

// Of its rank, its separation and its convergence. `certain` says what the separating columns can
// tell. `suits_firth` offers that as a fix.
void add_likelihood_warnings(const Design& names, const std::string& certain, LikelihoodFit& fit,
                             bool suits_firth = false);

}  // namespace linregc
