// Fixed effects: X and y less their projections on the dummies of some factors.
#pragma once

#include "linregc/least_squares.hpp"
#include "models/absorb/level_system.hpp"

namespace linregc {

class Absorbed {
 public:
  // Also fills in what `grouping` says of the factors.
  Absorbed(const UsedRows& rows, const std::vector<const Index*>& keys, Grouping& grouping,
           Job& job);

  // What the factors leave. It lasts as long as this does.
  [[nodiscard]] Dataset within() const;
  // Leaves only these features, ascending, in what within() gives. It can be done once.
  void keep_features(const std::vector<Index>& kept);
  // Makes a fit of that, with a coefficient for every feature, into one of the data.
  void add_effects(LeastSquaresFit& fit, Job& job) const;

 private:
  struct Column {
    int exponent = 0;
    std::vector<DD> effects;  // in units of 2^exponent
    bool converged = false;
  };

  void count_parameters(Job& job);
  void demean(Index col, const LevelSystem& system, Job& job);
  double subtract_effects(Index col, const LevelSystem& system, std::vector<double>& sums,
                          Job& job) const;
  [[nodiscard]] const Design& holder(Index col) const {
    return col < data_.X.cols() ? data_.X : data_.y;
  }
  [[nodiscard]] Index place(Index col) const {
    return col < data_.X.cols() ? col : col - data_.X.cols();
  }

  const Dataset& data_;
  Grouping& grouping_;
  std::vector<Levels> levels_;  // in the caller's order
  Factors factors_;
  std::vector<double> weights_;
  LargeBuffer values_;  // one column after another
  std::vector<Column> columns_;
  std::vector<double> epsilon_;
  Index kept_features_;
};

}  // namespace linregc
