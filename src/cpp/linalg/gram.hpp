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
  GramPlan(Index rows, Index cols, Precision precision, const Job& job);

  // The sums of one strip over one part of the rows.
  struct Task {
    Index part = 0;
    kernels::Strip strip{};
    std::vector<double> storage;
  };

  // Has sum(task) fill in each task's strip. Returns the lower triangle: all of them, added in
  // order.
  Matrix<DD> run(Job& job, const std::function<void(const Task&)>& sum) const;

  RowParts parts;

 private:
  [[nodiscard]] Task start(Index task) const;

  Index rows_;
  Index cols_;
  double cycles_;
  Index strips_ = 1;
};

// `with_reader(cols, use)` must call `use(read)` once, where `read(row, count)` gives the
// kernels::Block of those rows, with at least its first `cols` columns packed.
template <class WithReader>
Matrix<DD> gram_matrix(Index rows, Index cols, Precision precision, Job& job,
                       const WithReader& with_reader) {
  const GramPlan plan(rows, cols, precision, job);
  const auto& products = kernels::active<kernels::ProductKernels>();
  const auto add =
      precision == Precision::float64 ? products.add_products : products.add_exact_products;
  return plan.run(job, [&](const GramPlan::Task& task) {
    with_reader(task.strip.last, [&](const auto& read) {
      plan.parts.for_each_block(task.part, job,
                                [&](Index row, Index count) { add(read(row, count), task.strip); });
    });
  });
}

}  // namespace linregc
