// The classifiers' change of units, z = (x - mean) / sd, rounded the same way on every machine.
// That is why it has its own plain sums: those of summarise() are in vectors of the CPU's width.
#pragma once

#include <cstdint>
#include <vector>

#include "data/design.hpp"
#include "kernels/walk.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Standardised weights are one for each feature, then the intercept.
class Standardiser {
 public:
  // What a column's sum of squares is divided by, to give the square of its deviation.
  enum class Divisor : std::uint8_t {
    rows,  // about the mean, which gives the standard deviation
    // About the column's centre, which is 0 if it is not centred. An entry of a rare column is then
    // near 1. By `rows` it is up to sqrt(n), and a perceptron learns such columns by heart.
    nonzeros,
  };

  // Leaves the units as they are.
  explicit Standardiser(const Design& X);
  // Each column's mean and variance are summed from the first row to the last, and divided by n.
  // Throws InputError at a NaN or an infinity. `earlier` is empty, or the `measures` of other rows,
  // which then count too.
  Standardiser(const Design& X, bool fit_intercept, Job& job, std::vector<double> earlier = {},
               Divisor divisor = Divisor::rows);

  // A row in these units. If `keeps_zeros`, it has only some entries, in the order of their
  // columns.
  struct Row {
    std::vector<double> values;
    std::vector<Index> columns;
    SparseBuffer buffer;

    // Calls visit(column, value).
    template <class Visit>
    void for_each_entry(const Visit& visit) const {
      const double* z = values.data();
      const Index count = length(values);
      if (columns.empty()) {
        for (Index j = 0; j < count; ++j) visit(j, z[j]);
      } else {
        for (Index k = 0; k < count; ++k) visit(columns[k], z[k]);
      }
    }
  };
  void read_row(const Design& X, Index row, Row& z) const;
  // Writes dense rows in these units to `out`, which may be the rows themselves.
  void standardise(const kernels::PlainRows& rows, double* out, Index out_stride) const;

  [[nodiscard]] LinearModel to_model(const double* weights) const;
  void from_model(const LinearModel& model, double* weights) const;

  // z = (x * scale - mean) / deviation. The scale is a power of two, which changes no rounding and
  // keeps squares in range. It is 0 for a column that is constant beside an intercept, or all zero.
  std::vector<double> scale;
  std::vector<double> mean;
  std::vector<double> deviation;
  bool is_identity = true;
  // Columns that are stored sparse are not centred, so that a row costs only its entries. That is
  // so for sparse matrices, and for factors with thousands of levels. Divisor::nonzeros does
  // centre those that have no zeros, since that costs nothing.
  bool keeps_zeros;
  std::vector<double> measures;  // each column's Measures, in turn

 private:
  // Sets the units of `count` columns from `first` on. Returns whether they are finite.
  template <bool KeepsZeros>
  bool measure(const Design& X, Index first, Index count, bool fit_intercept, Job& job);

  struct Measures {
    double low;
    double high;
    double nonzeros;
    double mean;  // these two come times the power of two that suits that range
    double variance;
    double rows;
  };
  static constexpr Index kMeasures = 6;  // as C callers allocate them
  // Adds a column's measures to those that it has, and returns them all.
  Measures add_measures(Index col, Measures added);
  void set_units(Index col, const Measures& added, double epsilon, bool fit_intercept,
                 bool stays_sparse);

  Divisor divisor_ = Divisor::rows;
  std::vector<double> constant_;  // the value of each column whose scale is 0
};

}  // namespace linregc
