// The one way to the weighted products of [1, X, y] with each other.
#pragma once

#include "data/block_reader.hpp"
#include "moments/level_products.hpp"

namespace linregc {

struct CrossProducts {
  // Their matrix times a combination of the first `count` columns, which are the constant and X.
  [[nodiscard]] std::vector<DD> times(const DD* v, Index count) const;

  SymmetricMatrix sums;  // without the data's levels
  Index rows = 0;        // of positive weight
  LevelProducts levels;
};

// Sparse X is always summed in double-double. Each task calls `make_hook`, if it is given, for a
// hook of its own. A hook may see a block twice.
CrossProducts cross_products(const Dataset& data, const Scaling& scaling, Precision precision,
                             Job& job, const std::function<WeightHook()>& make_hook = {});

// The plain products of the columns of a matrix, each times its `scale`, or as they are.
SymmetricMatrix column_products(const Design& matrix, Precision precision, Job& job,
                                std::vector<double> scale = {});

}  // namespace linregc
