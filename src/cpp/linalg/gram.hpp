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

  // The sums of one strip over one part of the rows.
  struct Task {
    Index part = 0;
    kernels::Strip strip{};
    Zeros<double> storage;
  };

  // Has sum(task) fill in each task's strip.
  void run(Job& job, const std::function<void(const Task&)>& sum);
  // Then gives the parts' sums, added in order, for `count` entries of row i from column j on.
  void read_sums(Index i, Index j, Index count, DD* out) const;
  // Or gives them all.
  SymmetricMatrix sums(Index leading, Job& job) const;
  [[nodiscard]] double cycles_to_add() const { return 5 * area(cols_) * real(parts.count()); }

 private:
  // The entries in so many rows of the triangle.
  [[nodiscard]] double area(Index rows) const;
  [[nodiscard]] Task start(Index task) const;

  Index rows_;
  Index cols_;
  Index leading_;
  double cycles_;
  Index strips_ = 1;
  std::vector<Task> done_;

 public:
  RowParts parts;
};

// `with_reader(cols, use)` must call `use(read)` once, where `read(row, count)` gives the
// kernels::Block of those rows, with at least its first `cols` columns packed.
template <class WithReader>
SymmetricMatrix gram_matrix(Index rows, Index cols, Index leading, Precision precision, Job& job,
                            const WithReader& with_reader) {
  GramPlan plan(rows, cols, leading, precision, job);
  const auto& products = kernels::active<kernels::ProductKernels>();
  const auto add =
      precision == Precision::float64 ? products.add_products : products.add_exact_products;
  plan.run(job, [&](const GramPlan::Task& task) {
    with_reader(task.strip.last, [&](const auto& read) {
      plan.parts.for_each_block(task.part, job,
                                [&](Index row, Index count) { add(read(row, count), task.strip); });
    });
  });
  return plan.sums(leading, job);
}

}  // namespace linregc
