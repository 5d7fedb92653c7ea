// The units in which a dataset is summed and solved, and the way back to the caller's.
#pragma once

#include <vector>

#include "data/dataset.hpp"

namespace linregc {

// Column j of [X, y] is read as x * 2^-exponent[j] - shift[j], and a weight as
// w * 2^-weight_exponent. This keeps squares in range, and keeps a large mean from cancelling the
// digits of the variance.
struct Scaling {
  std::vector<int> exponent;
  std::vector<double> shift;
  int weight_exponent = 0;  // even

  [[nodiscard]] double scale(Index col) const { return times_two_to(1.0, -exponent[col]); }
  [[nodiscard]] std::vector<double> scales() const {
    std::vector<double> all(exponent.size());
    for (Index j = 0; j < length(all); ++j) all[j] = scale(j);
    return all;
  }

  // For the features and only `count` of the targets, from `first` on.
  [[nodiscard]] Scaling with_targets(Index features, Index first, Index count) const {
    const auto some = [&](const auto& all) {
      auto kept = std::decay_t<decltype(all)>(all.begin(), all.begin() + features);
      kept.insert(kept.end(), &all[features + first], &all[features + first] + count);
      return kept;
    };
    return {some(exponent), some(shift), weight_exponent};
  }

  // Between these units and the caller's: for a quantity in the units of a column, for its square,
  // and for a feature's coefficient. `excess` is a Penalty's.
  [[nodiscard]] double to_caller(double value, Index col) const {
    return times_two_to(value, exponent[col]);
  }
  [[nodiscard]] double from_caller(double value, Index col) const {
    return times_two_to(value, -exponent[col]);
  }
  [[nodiscard]] double square_to_caller(double value, Index col) const {
    return times_two_to(value, 2 * exponent[col]);
  }
  [[nodiscard]] double coef_to_caller(double coef, Index feature, Index target,
                                      int excess = 0) const {
    return times_two_to(coef, exponent[target] - exponent[feature] - excess);
  }
  [[nodiscard]] double coef_from_caller(double coef, Index feature, Index target,
                                        int excess = 0) const {
    return times_two_to(coef, exponent[feature] - exponent[target] + excess);
  }
};

// A coefficient in the caller's units, or NaN if it `matters` to the fit and has underflowed.
inline double unless_lost(double coef, bool matters) {
  constexpr double kLeastAccurate = 0x1p-1030;  // a smaller subnormal has under 13 digits
  if (matters && std::abs(coef) < kLeastAccurate) return kNaN;
  return coef + 0.0;  // which turns -0 into 0
}

// Each column's weighted mean and standard deviation, in a scaling without shifts.
struct Summary {
  Scaling scaling;
  std::vector<DD> mean;
  std::vector<double> deviation;
  Index rows = 0;  // of positive weight
  double weight = 0;
};
Summary summarise(const Dataset& data, Job& job);

// A shift close enough to `mean` for a column of this standard deviation.
double choose_shift(double mean, double deviation, Precision precision);

// A scaling from a few dozen rows, whose fitness the sums will show; or a sure one, from all rows.
Scaling guess_scaling(const Dataset& data, Precision precision, Job& job);
Scaling survey_scaling(const Dataset& data, Precision precision, Job& job);

}  // namespace linregc
