// Minimises a loss plus the elastic net's penalty, at one alpha after another.
//
// It is solved on a working set of the parameters. One pass over all the columns then shows whether
// any other would have come in. On a path, one pass checks several alphas.
#pragma once

#include "models/lasso/path.hpp"
#include "models/penalised/restricted.hpp"

namespace linregc {

class NetSolver {
 public:
  // `start` is empty, or an earlier solver's coef() for the same loss.
  NetSolver(const Loss& loss, const Net& net, const Parameters& start, Job& job);

  // The least l1 penalty at which every penalised coefficient is 0. It solves there.
  double zeroing_penalty();
  // Goes on from the last solution.
  void solve(double alpha);
  // The same for each of these, which descend. It calls visit(position) at each solution.
  using Visit = std::function<void(Index)>;
  void solve_each(const std::vector<double>& alphas, const Visit& visit);

  // The rest describe the last solution.
  [[nodiscard]] const Parameters& coef() const { return coef_; }
  [[nodiscard]] Misfit misfit() const;
  // Appends a model for each predictor, in the caller's units.
  void append_to(LinearModel& model) const;

  // Of all the solutions so far.
  bool converged = true;
  bool separated = false;  // by the features that have no penalty

 private:
  [[nodiscard]] Index width() const { return loss_.request.width(); }
  [[nodiscard]] bool is_penalised(Index column) const { return l1_unit_[column] > 0; }
  [[nodiscard]] NetPenalty penalty_of_columns(double alpha) const;
  void find_descent();
  [[nodiscard]] double downhill(Index place) const;
  [[nodiscard]] bool is_worth_a_set(Index members) const;
  [[nodiscard]] bool is_quicker_by_coordinates(Index members, Index candidates) const;
  [[nodiscard]] std::vector<Index> used_places() const;
  [[nodiscard]] bool misses_a_parameter(const NetPenalty& of_columns) const;
  bool widen_working_set(const NetPenalty& of_columns, bool keeps_all);
  [[nodiscard]] NetPenalty penalty_of_set(const NetPenalty& of_columns) const;
  void copy_from_set();
  bool minimise_on_set(const NetPenalty& of_columns, bool may_separate);
  void grow_working_set(const NetPenalty& of_columns);
  [[nodiscard]] bool can_check_together() const;
  Index solve_ahead(const std::vector<double>& alphas, Index first, const Visit& visit);
  void solve_on_working_sets(double alpha);
  void solve_ridge(double alpha);
  [[nodiscard]] std::vector<double> spare_parts() const;

  const Loss& loss_;
  const Net& net_;
  Job& job_;
  // For each column of [1, X]: its penalties where their alphas are 1.
  std::vector<double> l1_unit_;
  std::vector<double> l2_unit_;
  std::vector<double> root_mean_square_;  // of each column
  bool has_free_features_ = false;
  bool is_started_;
  bool may_use_coordinates_ = false;  // at the present alpha
  bool have_coordinates_failed_ = false;
  double alpha_ = 0;
  Parameters coef_;
  Parameters descent_;  // minus the loss's gradient there, or empty
  std::optional<RestrictedLoss> restricted_;
  std::optional<Misfit> misfit_;  // of the solution that is being visited, if the set is past it
};

}  // namespace linregc
