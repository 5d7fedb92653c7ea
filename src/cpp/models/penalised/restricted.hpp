// The loss as a function of a working set of the parameters, with the others held at 0.
#pragma once

#include <variant>

#include "data/column_copy.hpp"
#include "models/lasso/active_set.hpp"
#include "models/lasso/coordinates.hpp"
#include "models/penalised/loss.hpp"

namespace linregc {

// Proximal Newton: each step is an exact lasso on a quadratic model of the loss. The gradient is
// always that of the rows. So the Hessian sets only the speed, and serves for as long as that is
// good, over many steps and alphas. For many sparse columns, the model is only a curvature for each
// row, and coordinate descent solves it more exactly as the optimum nears.
class RestrictedLoss {
 public:
  enum class Method : std::uint8_t { active_set, coordinates };

  // `places` are among all the parameters, ascending, and `coef` has all the parameters.
  RestrictedLoss(const Loss& loss, std::vector<Index> places, const Parameters& coef, bool positive,
                 Method method, Job& job);
  RestrictedLoss(const RestrictedLoss&) = delete;
  RestrictedLoss& operator=(const RestrictedLoss&) = delete;
  ~RestrictedLoss() = default;

  // Goes on from the last solution. Returns whether the optimality conditions hold.
  bool minimise(const NetPenalty& penalty, bool watches_margins);
  // Takes one step, for a set that is known to lack some parameters.
  void approach(const NetPenalty& penalty) { step(minimum_of_model(penalty), penalty, false); }

  [[nodiscard]] bool is_by_coordinates() const { return std::holds_alternative<RowModel>(model_); }
  [[nodiscard]] const std::vector<Index>& places() const { return places_; }
  [[nodiscard]] const std::vector<double>& coef() const { return at_.coef; }
  // If the margins were watched: the most that the last step raised one.
  [[nodiscard]] double last_rise() const { return at_.sums.movement.rise; }
  // Minus the loss's gradient in all the parameters, if the passes read every column; or else null.
  [[nodiscard]] const Parameters* whole_descent() const;
  [[nodiscard]] Misfit misfit() const;
  // For a single predictor: minus the derivative of each row's weighted loss.
  void write_residuals(double* out) const;

 private:
  struct Iterate {
    std::vector<double> coef;
    PassSums sums;
  };
  enum class Progress : std::uint8_t { none, within_rounding, clear };

  void choose_columns();
  [[nodiscard]] bool is_convex() const {
    return !request_.distribution || request_.distribution->is_convex();
  }
  [[nodiscard]] Parameters spread(const std::vector<double>& values) const;
  [[nodiscard]] Iterate evaluate(std::vector<double> coef, Wanted wanted) const;
  [[nodiscard]] DD entry_of_classes(const PassSums& sums, Index first, Index second) const;
  [[nodiscard]] double least_curvature(Index k) const;
  template <class T>
  void set_model(const PassSums& sums, double damping);
  void renew_model();
  template <class Visit>
  void for_each_block(const Visit& visit) const;
  void renew_curvatures();
  void leave_out_columns(const NetPenalty& penalty);
  bool minimise_by_coordinates(const NetPenalty& penalty);
  [[nodiscard]] std::vector<double> tolerances(const NetPenalty& penalty) const;
  [[nodiscard]] double violation(const NetPenalty& penalty) const;
  [[nodiscard]] std::vector<double> minimum_of_model(const NetPenalty& penalty);
  [[nodiscard]] double fall_to(const Iterate& next, const NetPenalty& penalty) const;
  void rescale_model(const Iterate& next, const NetPenalty& penalty);
  Progress step(const std::vector<double>& goal, const NetPenalty& penalty, bool watches_margins);
  void lengthen(const NetPenalty& penalty, std::vector<double> move, double rounding);
  void polish(const NetPenalty& penalty);
  [[nodiscard]] double renewal_cost() const;
  [[nodiscard]] bool is_worth_renewing(double before, double after) const;

  const Loss& loss_;
  std::vector<Index> places_;
  bool positive_;
  Job& job_;

  std::vector<Index> columns_;  // of X, that the passes read
  std::optional<ColumnCopy> copy_;
  Dataset data_;
  PassRequest request_;
  std::vector<Index> own_places_;  // among the parameters of those columns

  Iterate at_;
  std::variant<std::monostate, ActiveSet<double>, ActiveSet<DD>, RowModel> model_;
  std::vector<double> norms_;  // the roots of the Hessian's diagonal
  bool is_fresh_ = false;      // whether the Hessian is that of the present point
  double stiffness_ = 1;       // a factor on the model's curvature, for its drift since then
  int slow_steps_ = 0;         // since then, that a newer Hessian would have saved
};

}  // namespace linregc
