#include "linalg/cross_products.hpp"

namespace linregc {
namespace {

constexpr Index kPartialSumBytes = Index{8} << 20;

Index strips_for(Index cols) { return cols < 384 ? 1 : cols / 128; }

Index most_parts_for(Index cols) {
  if (strips_for(cols) >= 16) return 1;
  return std::max<Index>(2, kPartialSumBytes / (cols * cols * static_cast<Index>(sizeof(DD))));
}

}  // namespace

ProductPlan::ProductPlan(Index rows, Index cols, Precision precision)
    : strips(strips_for(cols)),
      parts(rows, most_parts_for(cols)),
      cycles(real(rows) * real(cols) *
             (1 + (real(cols) / (precision == Precision::float64 ? 16 : 6)))),
      cols_(cols) {
  // The solver that follows holds up to five such matrices at once.
  require_memory(5 * sizeof(DD) * square(real(cols)), "the cross products of the columns");
}

ProductPlan::Task ProductPlan::start(Index task) const {
  const auto edge = [&](Index strip) {
    return static_cast<Index>(std::lround(real(cols_) * std::sqrt(real(strip) / real(strips))));
  };
  const Index first = edge(task % strips);
  const Index last = edge((task % strips) + 1);
  const Index stride = round_up(last, 4);
  const Index size = (last - first) * stride;
  std::vector<double> storage(2 * size);
  const kernels::Strip strip{first, last, stride, storage.data(), storage.data() + size};
  return {task / strips, strip, std::move(storage)};
}

Matrix<DD> ProductPlan::total(const std::vector<Task>& done) const {
  Matrix<DD> sums(cols_, cols_);
  for (const Task& task : done) {
    const kernels::Strip& strip = task.strip;
    for (Index i = strip.first; i < strip.last; ++i) {
      const Index at = (i - strip.first) * strip.stride;
      for (Index j = 0; j <= i; ++j) sums[i][j] += DD{strip.hi[at + j], strip.lo[at + j]};
    }
  }
  return sums;
}

}  // namespace linregc
