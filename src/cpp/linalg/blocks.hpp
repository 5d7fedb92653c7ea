// Reading a dataset one cache-sized block of rows at a time.
#pragma once

#include <vector>

#include "kernels/products.hpp"
#include "linalg/dataset.hpp"
#include "runtime/machine.hpp"

namespace linregc {

// Aligned memory for the columns of a panel, and the spare ones that kernels read after them.
class Panel {
 public:
  Panel() = default;
  // Only the first `rows` rows are usable. They are zero if `zeroed`, and otherwise undefined.
  Panel(Index cols, Index rows, bool zeroed = false);

  double* operator[](Index col) const { return first_ + (col * kernels::kColumnStride); }
  explicit operator bool() const { return first_ != nullptr; }

 private:
  LargeBuffer storage_;
  double* first_ = nullptr;
};

// A cut of the rows into parts of whole blocks. It depends on the sizes alone, not on the threads.
class RowParts {
 public:
  RowParts(Index rows, Index most_parts);

  [[nodiscard]] Index count() const { return count_; }

  // Calls visit(first row, row count) for each block of a part, with checkpoints between them.
  template <class Visit>
  void for_each_block(Index part, Job& job, const Visit& visit) const {
    const Index first = blocks_ * part / count_;
    const Index last = blocks_ * (part + 1) / count_;
    for (Index block = first; block < last; ++block) {
      const Index row = block * kernels::kBlockRows;
      visit(row, std::min(kernels::kBlockRows, rows_ - row));
      if (block + 1 < blocks_ && (block % stretch_ == stretch_ - 1 || block + 1 == last)) {
        job.finish_rows((((block - first) % stretch_) + 1) * kernels::kBlockRows);
        job.checkpoint();
      }
    }
  }

 private:
  Index rows_;
  Index blocks_;
  Index count_;
  Index stretch_;
};

// Writes the roots of `count` rows' weights, in the frame's units, as PanelKernels::weight_roots
// gives them. Returns how many of the weights are positive.
Index read_weight_roots(const Dataset& data, const Frame& frame, Index row, Index count,
                        double* roots, double* rest);

// Packs the first `cols` columns of [1, X, y], in a frame, each row times a root of its weight.
//
// In float64 that root is rounded, and the block's two sides are the same. In double-double nothing
// is rounded: the root is a power of two, and the rest of the weight is kept apart.
class BlockReader {
 public:
  BlockReader(const Dataset& data, const Frame& frame, Precision precision, Index cols);

  // Fills the block's right side.
  const kernels::Block& read(Index row, Index count);
  // Then fills its left side, so that products of the two sides are weighted.
  const kernels::Block& both_sides();

  // What the roots left out of each weight, or null if there are no weights.
  [[nodiscard]] const double* weight_rest() const { return rest_ ? rest_[0] : nullptr; }
  [[nodiscard]] Index rows_of_positive_weight() const { return positive_rows_; }

 private:
  void read_roots(Index row, Index count);
  void shift_exactly();

  const Dataset& data_;
  const Frame& frame_;
  const kernels::PanelKernels& kernels_ = kernels::active<kernels::PanelKernels>();
  bool exact_;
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

// What to prefetch for `count` rows and `cols` columns of a view; nothing if they are scattered.
kernels::Lookahead::Run memory_of(const MatrixView& view, Index row, Index count, Index cols);

// Calls visit(offset from run.first) for each of its cache lines.
template <class Visit>
void for_each_line(const kernels::Lookahead::Run& run, const Visit& visit) {
  for (Index span = 0; span < run.spans; ++span) {
    for (Index at = 0; at < run.bytes; at += 64) visit((span * run.step) + at);
  }
}

// Asks for the memory of whole rows at once.
void prefetch_rows(const MatrixView& view, Index row, Index count);

}  // namespace linregc
