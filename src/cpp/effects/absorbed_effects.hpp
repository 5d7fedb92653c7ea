// Fixed effects: X and y less their weighted projections on the dummies of some factors.
#pragma once

#include "effects/absorbed_factors.hpp"

namespace linregc {

class AbsorbedEffects {
 public:
  // Makes room for the columns of `data`, whose rows are the factors'. The factors must outlive it.
  AbsorbedEffects(const AbsorbedFactors& factors, const Dataset& data);

  // Sweeps the factors out of every column, under the data's weights. It may be called again with
  // other weights and values of the same shape. Each column then starts from its last effects.
  // It is done once its projections on each dummy alone are, in norm, `tolerance` of what is left.
  void sweep(const Dataset& data, Job& job, double tolerance = kDemeaned);

  // The rest describe the last sweep.

  // The demeaned columns, with the weights and grouping of the data. It borrows this one's memory.
  [[nodiscard]] Dataset within() const;
  // Leaves only these features, ascending, in what within() gives. It can be done once a sweep.
  void keep_features(const std::vector<Index>& kept);

  // For each factor and level, the effect in y[target] - X * coef. `coef` has every feature's.
  [[nodiscard]] std::vector<std::vector<double>> effects_of(Index target, const double* coef) const;

  [[nodiscard]] bool converged() const;
  // How often the levels' system was solved, over all the columns.
  [[nodiscard]] Index solves() const;
  // As LevelSystem::work(), over all the sweeps.
  [[nodiscard]] Index work() const { return system_ ? system_->work() : 0; }

 private:
  struct Column {
    int exponent = 0;
    std::vector<DD> effects;         // in units of 2^exponent, in the LevelSystem's order
    double smallest_eigenvalue = 1;  // of that system, as far as the solves have shown
    int solves = 0;
    bool converged = false;
    bool was_cut_short = false;  // its last solve
    bool is_copy = false;        // demeaned() still holds the data's own values
  };
  // What some effects leave of a column, in the same units.
  struct Remainder {
    double norm = 0;
    double whole_norm = 0;           // with no effects
    double projections = 0;          // as LevelSystem::norm()
    std::vector<double> level_sums;  // weighted
  };

  // Only the last subtracts the effects in double-double.
  enum class Pass : std::uint8_t { measure, write_roughly, write };

  bool subtract_means(double tolerance, Job& job);
  void copy_columns(Job& job);
  void demean(Index col, const LevelSystem& system, double tolerance, Job& job);
  void set_epsilon(Index col, const Remainder& left);
  Remainder subtract_effects(Index col, const LevelSystem& system, Pass pass, Job& job);
  [[nodiscard]] double* demeaned(Index col) const {
    return static_cast<double*>(values_.data()) + (col * data_.rows());
  }

  const AbsorbedFactors& factors_;
  Dataset data_;
  std::vector<double> weights_;        // scaled; empty if there are none
  LargeBuffer values_;                 // one demeaned column after another
  std::optional<LevelSystem> system_;  // from the first sweep on
  std::vector<Column> columns_;
  Matrix<double> means_;  // of a single factor: the effects of the columns that have no others
  std::vector<double> epsilon_;  // each demeaned column's relative error
  Index kept_features_;
};

}  // namespace linregc
