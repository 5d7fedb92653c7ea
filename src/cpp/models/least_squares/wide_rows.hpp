// Data with more columns than rows, read as its transpose: one block of features at a time.
#pragma once

#include <optional>
#include <vector>

#include "data/block_reader.hpp"

namespace linregc {

// The rows as points in feature space. With an intercept they are taken relative to the heaviest,
// which leaves the space that the centred rows span. Rows of weight 0 are the zero vector.
class WideRows {
 public:
  // One pass, which checks the values. For ridge, features that are constant but for rounding are
  // read as constant.
  WideRows(const Dataset& data, bool fit_intercept, bool is_ridge, Job& job);

  enum class Units : std::uint8_t {
    common,      // those of scaling(), which gives all the features one exponent
    per_feature  // every feature scaled to a range near 1
  };

  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  // A column of y, and the weights, in those units.
  [[nodiscard]] std::vector<DD> target(Index t) const;
  [[nodiscard]] std::vector<DD> weights() const;
  [[nodiscard]] Index heaviest() const { return heaviest_; }

  // The rows' products with each other.
  [[nodiscard]] SymmetricMatrix products(Units units, Precision precision, Job& job) const;
  // A bound on the norm of a row's rounding error, given each feature's epsilon.
  [[nodiscard]] double rounding(Units units, const std::vector<double>& epsilon) const;

  // In common units: coef += the sum of amount[i] * row i, and then fitted[i] = row i . coef.
  // Returns the size of that step relative to coef, with each feature scaled by its range.
  double advance(std::vector<DD> amount, std::vector<DD>& coef, std::vector<DD>& fitted,
                 Job& job) const;

 private:
  class Reader;

  // The products entry by entry, unless there are so many that the dense kernels are quicker.
  std::optional<SymmetricMatrix> sparse_products(Units units, Job& job) const;

  // Finds the range and shift of a block of features. Returns whether they are finite.
  bool survey(const Panel& values, Index first, Index count);
  void flatten_rounded_constants(Job& job);
  [[nodiscard]] double scale_of(Index feature, Units units) const;

  const Dataset& data_;
  bool fit_intercept_;
  Index heaviest_ = 0;
  Scaling scaling_;
  std::vector<double> origin_;  // a value of each feature that can be subtracted exactly, or 0
  std::vector<double> range_;   // how far each feature varies, within a factor of two
  std::vector<double> largest_;
};

}  // namespace linregc
