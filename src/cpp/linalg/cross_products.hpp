// The threaded sum of all products of columns, over all rows.
#pragma once

#include <vector>

#include "linalg/blocks.hpp"
#include "runtime/machine.hpp"

namespace linregc {

// How the work is cut. Narrow data is cut by rows. Wide data has too large a result to keep many
// copies of, so its triangle is also cut into strips of equal area. Strips change no sum, so unlike
// the parts they may depend on the threads.
class ProductPlan {
 public:
  ProductPlan(Index rows, Index cols, Precision precision, const Job& job);

  // The sums of one strip over one part of the rows.
  struct Task {
    Index part = 0;
    kernels::Strip strip{};
    std::vector<double> storage;
  };

  [[nodiscard]] Task start(Index task) const;
  // The lower triangle: the tasks' sums, added in order.
  [[nodiscard]] Matrix<DD> total(const std::vector<Task>& done) const;

  RowParts parts;
  double cycles;
  Index strips = 1;

 private:
  Index cols_;
};

// `with_reader(cols, use)` must call `use(read)` once, where `read(row, count)` gives the
// kernels::Block of those rows, with at least its first `cols` columns packed.
template <class WithReader>
Matrix<DD> cross_products(Index rows, Index cols, Precision precision, Job& job,
                          const WithReader& with_reader) {
  const ProductPlan plan(rows, cols, precision, job);
  const auto& products = kernels::active<kernels::ProductKernels>();
  const auto add =
      precision == Precision::float64 ? products.add_products : products.add_exact_products;
  std::vector<ProductPlan::Task> tasks(plan.strips * plan.parts.count());
  job.expect_rows(rows * plan.strips);
  job.parallel_for(length(tasks), plan.cycles, [&](Index index) {
    const ProductPlan::Task& task = tasks[index] = plan.start(index);
    with_reader(task.strip.last, [&](const auto& read) {
      plan.parts.for_each_block(task.part, job,
                                [&](Index row, Index count) { add(read(row, count), task.strip); });
    });
  });
  return plan.total(tasks);
}

}  // namespace linregc
