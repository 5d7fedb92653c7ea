// The classifiers' change of units, z = (x - mean) / sd, rounded the same way on every machine.
#pragma once

#include <vector>

#include "data/design.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Standardised weights are one for each feature, then the intercept.
class Standardiser {
 public:
  // Leaves the units as they are.
  explicit Standardiser(Index features);
  // Each column's mean and variance are summed from the first row to the last, and divided by n.
  // Throws InputError at a NaN or an infinity.
  Standardiser(const Design& X, bool fit_intercept, Job& job);

  void read_row(const Design& X, Index row, double* z) const;

  [[nodiscard]] LinearModel to_model(const double* weights) const;
  void from_model(const LinearModel& model, double* weights) const;

  // z = (x * scale - mean) / deviation. The scale is a power of two, which changes no rounding and
  // keeps squares in range. It is 0 for a column that is constant beside an intercept, or all zero.
  std::vector<double> scale;
  std::vector<double> mean;
  std::vector<double> deviation;
  bool is_identity = true;

 private:
  // Sets the units of `count` columns from `first` on. Returns whether they are finite.
  bool measure(const Design& X, Index first, Index count, bool fit_intercept, Job& job);

  std::vector<double> constant_;  // the value of each column whose scale is 0
};

}  // namespace linregc
