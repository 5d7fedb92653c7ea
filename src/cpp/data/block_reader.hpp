// Reading a dataset one cache-sized block of rows at a time.
#pragma once

#include <vector>

#include "data/scaling.hpp"
#include "linalg/panel.hpp"

namespace linregc {

// Multiplies the weights of `count` rows from `row` on, in place. This is how a model reweighs the
// rows, one block at a time and while they are in cache.
using WeightHook = std::function<void(Index row, Index count, double* weights)>;

// Writes the roots of `count` rows' weights, in the scaling's units, as PanelKernels::weight_roots
// gives them. Returns how many of the weights are positive.
Index read_weight_roots(const Dataset& data, const Scaling& scaling, const WeightHook& hook,
                        Index row, Index count, double* roots, double* rest);

// Packs the first `cols` columns of [1, X, y], in a scaling, each row times a root of its weight.
//
// In float64 that root is rounded, and the block's two sides are the same. In double-double nothing
// is rounded: the root is a power of two, and the rest of the weight is kept apart.
class BlockReader {
 public:
  BlockReader(const Dataset& data, const Scaling& scaling, Precision precision, Index cols,
              WeightHook hook = {});

  // Fills the block's right side.
  const kernels::Block& read(Index row, Index count);
  // Then fills its left side, so that products of the two sides are weighted.
  const kernels::Block& both_sides();

  // In double-double: out = the combination `coef` of the columns of the block that was last read.
  void combine(const DD* coef, kernels::Columns out) const {
    kernels_.combine_exactly(block_.right, block_.count, cols_, block_.norms, coef, out);
  }

  // What the roots left out of each weight, or null if there are no weights.
  [[nodiscard]] const double* weight_rest() const { return rest_ ? rest_[0] : nullptr; }
  [[nodiscard]] Index rows_of_positive_weight() const { return positive_rows_; }

 private:
  void read_roots(Index row, Index count);
  void shift_exactly(bool has_low);

  const Dataset& data_;
  const Scaling& scaling_;
  const kernels::PanelKernels& kernels_ = kernels::active<kernels::PanelKernels>();
  WeightHook hook_;
  bool has_weights_;
  Design features_;
  Design targets_;
  bool exact_;
  bool has_long_integers_;
  Index cols_;
  Index capacity_;
  Index filled_ones_ = 0;
  Index positive_rows_ = 0;
  std::vector<double> numbers_;  // each column's scale, then zeros, then the norms
  Panel values_;
  Panel low_;
  Panel rest_;
  Panel weighted_;
  Panel weighted_low_;
  kernels::Block block_{};
};

}  // namespace linregc
