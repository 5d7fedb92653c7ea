// Blocks of rows: how the rows are cut into them, and the memory that holds one in cache.
#pragma once

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"
#include "runtime/machine.hpp"

namespace linregc {

constexpr Index kSpareColumns = 3;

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
  RowParts(Index rows, Index max_parts);

  [[nodiscard]] Index count() const { return count_; }

  // Calls visit(first row, row count) for each block of a part, with checkpoints between them.
  template <class Visit>
  void for_each_block(Index part, Job& job, const Visit& visit) const {
    const Index first = blocks_ * part / count_;
    const Index last = blocks_ * (part + 1) / count_;
    for (Index block = first; block < last; ++block) {
      const Index row = block * kernels::kBlockRows;
      visit(row, std::min(kernels::kBlockRows, rows_ - row));
      if (block + 1 == blocks_) break;
      if (block % blocks_per_check_ == blocks_per_check_ - 1 || block + 1 == last) {
        job.finish_rows((((block - first) % blocks_per_check_) + 1) * kernels::kBlockRows);
        job.checkpoint();
      }
    }
  }

 private:
  Index rows_;
  Index blocks_;
  Index count_;
  Index blocks_per_check_;
};

}  // namespace linregc
