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

  // Calls sum(part, strip) for each strip of each part of the rows. The strips have no memory.
  using Sum = std::function<void(Index part, const kernels::Strip& strip)>;
  void run(Job& job, const Sum& sum) const;
  // The same with zeroed memory. Returns the parts' sums, added in order.
  SymmetricMatrix add_up(Job& job, const Sum& sum) const;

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

// `with_reader(cols, use)` must call `use(read)` once, where `read(row, count)` gives the
// kernels::Block of those rows, with at least its first `cols` columns packed.
template <class WithReader>
SymmetricMatrix gram_matrix(Index rows, Index cols, Index leading, Precision precision, Job& job,
                            const WithReader& with_reader) {
  const GramPlan plan(rows, cols, leading, precision, job);
  const auto& products = kernels::active<kernels::ProductKernels>();
  const auto add =
      precision == Precision::float64 ? products.add_products : products.add_exact_products;
  return plan.add_up(job, [&](Index part, const kernels::Strip& strip) {
    with_reader(strip.last, [&](const auto& read) {
      plan.parts().for_each_block(part, job,
                                  [&](Index row, Index count) { add(read(row, count), strip); });
    });
  });
}

}  // namespace linregc
