#include "linalg/cross_products.hpp"

namespace linregc {
namespace {

constexpr Index kPartialSumBytes = Index{8} << 20;

// About the most that one strip of one block may take, for a prompt answer to Ctrl-C.
constexpr double kCyclesBetweenChecks = 5e7;

Index most_parts_for(Index cols) {
  if (cols > 2048) return 1;
  return std::max<Index>(2, kPartialSumBytes / (cols * cols * static_cast<Index>(sizeof(DD))));
}

}  // namespace

ProductPlan::ProductPlan(Index rows, Index cols, Precision precision, const Job& job)
    : parts(rows, most_parts_for(cols)),
      cycles(real(rows) * real(cols) *
             (precision == Precision::float64 ? 0.6 + (real(cols) / 14) : 1.2 + (real(cols) / 6))),
      cols_(cols) {
  // The solver that follows holds up to five such matrices at once.
  require_memory(5 * sizeof(DD) * square(real(cols)), "the cross products of the columns");
  if (cols < 128) return;
  // Each strip packs the rows again, so there are only as many as keep every thread busy.
  const Index threads = job.threads_for(parts.count() * (cols / 64), cycles);
  const double block_cycles = cycles / real(divide_up(rows, kernels::kBlockRows));
  strips = std::max(divide_up(threads, parts.count()),
                    1 + static_cast<Index>(block_cycles / kCyclesBetweenChecks));
  while (strips * parts.count() % threads != 0 && strips * parts.count() < 4 * threads) ++strips;
  strips = std::min(strips, cols / 4);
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
