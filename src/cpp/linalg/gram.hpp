// A Gram matrix: all products of columns, summed over blocks of rows on several threads.
#pragma once

#include <functional>
#include <vector>

#include "linalg/panel.hpp"

namespace linregc {

// How the work is cut. Narrow data is cut by rows. Wide data has too large a result to keep many
// copies of, so its triangle is also cut into strips of equal area. Strips change no sum, so unlike
// the parts they may depend on the threads.
class GramPlan {
 public:
  // Columns past the `leading` ones are not multiplied by each other.
  GramPlan(Index rows, Index cols, Index leading, Precision precision, const Job& job);

  // Calls sum(part, strip, sums) for each strip of each part of the rows, with that part's matrix
  // of `size` rows. The strips have no memory. Returns the matrices, added in order.
  using Sum = std::function<void(Index part, const kernels::Strip& strip, SymmetricMatrix& sums)>;
  SymmetricMatrix add_up(Index size, Job& job, const Sum& sum) const;

  [[nodiscard]] const RowParts& parts() const { return parts_; }

 private:
  // The entries in so many rows of the triangle.
  [[nodiscard]] double area(Index rows) const;
  [[nodiscard]] Index edge(Index strip) const;
  [[nodiscard]] kernels::Strip strip_of(Index task) const;

  Index rows_;
  Index cols_;
  Index leading_;
  double cycles_;
  RowParts parts_;
  Index strips_ = 1;
};

// `with_reader(cols, use)` must call `use(read)` once, where `read(row, count)` gives the block of
// those rows, with at least its first `cols` columns packed.
using ReadBlock = std::function<const kernels::Block&(Index row, Index count)>;
using UseReader = std::function<void(const ReadBlock& read)>;
SymmetricMatrix gram_matrix(
    Index rows, Index cols, Index leading, Precision precision, Job& job,
    const std::function<void(Index cols, const UseReader& use)>& with_reader);

}  // namespace linregc
