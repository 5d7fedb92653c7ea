// Runs of dense rows in a Standardiser's units, as float64 with their columns side by side.
#pragma once

#include "data/standardiser.hpp"
#include "kernels/walk.hpp"
#include "linalg/panel.hpp"

namespace linregc {

class StandardRows {
 public:
  StandardRows(const MatrixView& X, const Standardiser& units);

  // The rows from `row` to the end of its block, which are valid until the next call. They are the
  // caller's own if those will do.
  kernels::PlainRows from(Index row);

 private:
  kernels::PlainRows read(Index first);

  Design X_;
  const Standardiser& units_;
  kernels::PlainRows in_place_{};  // all of X, if it is stored so
  Index block_rows_;
  std::vector<double> ones_;
  std::vector<double> zeros_;
  Panel panel_;
  Matrix<double> copy_;
  kernels::PlainRows block_{};
  Index first_ = 0;  // the block's first row
};

}  // namespace linregc
