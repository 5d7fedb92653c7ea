#include "linalg/gram.hpp"

#include "kernels/slab.hpp"

namespace linregc {
namespace {

constexpr Index kPartialSumBytes = Index{8} << 20;

// About the most that one strip of one block may take, for a prompt answer to Ctrl-C.
constexpr double kCyclesBetweenChecks = 5e7;

Index max_parts_for(Index cols) {
  if (cols > 2048) return 1;
  return std::max<Index>(2, kPartialSumBytes / (cols * cols * static_cast<Index>(sizeof(DD))));
}

}  // namespace

GramPlan::GramPlan(Index rows, Index cols, Precision precision, const Job& job)
    : parts(rows, max_parts_for(cols)),
      rows_(rows),
      cols_(cols),
      cycles_(
          real(rows) * real(cols) *
          (precision == Precision::float64 ? 0.6 + (real(cols) / 14) : 1.2 + (real(cols) / 6))) {
  // The solver that follows holds up to five such matrices at once.
  require_memory(5 * sizeof(DD) * square(real(cols)), "the cross products of the columns");
  if (cols < 128) return;
  // Each strip packs the rows again, so there are only as many as keep every thread busy.
  const Index threads = job.threads_for(parts.count() * (cols / 64), cycles_);
  const double block_cycles = cycles_ / real(divide_up(rows, kernels::kBlockRows));
  strips_ = std::max(divide_up(threads, parts.count()),
                     1 + static_cast<Index>(block_cycles / kCyclesBetweenChecks));
  while (strips_ * parts.count() % threads != 0 && strips_ * parts.count() < 4 * threads) ++strips_;
  strips_ = std::min(strips_, cols / 16);
}

GramPlan::Task GramPlan::start(Index task) const {
  const auto edge = [&](Index strip) {
    const double fraction = std::sqrt(real(strip) / real(strips_));
    return std::min(cols_,
                    round_up(static_cast<Index>(real(cols_) * fraction), kernels::kGroupColumns));
  };
  const Index first = edge(task % strips_);
  const Index last = edge((task % strips_) + 1);
  const Index stride = round_up(last, kernels::kGroupColumns);
  const Index size = (last - first) * stride;
  std::vector<double> storage(2 * size);
  const kernels::Strip strip{first, last, stride, storage.data(), storage.data() + size};
  return {task / strips_, strip, std::move(storage)};
}

Matrix<DD> GramPlan::run(Job& job, const std::function<void(const Task&)>& sum) const {
  std::vector<Task> done(strips_ * parts.count());
  job.expect_rows(rows_ * strips_);
  job.parallel_for(length(done), cycles_, [&](Index task) {
    done[task] = start(task);
    if (done[task].strip.first < done[task].strip.last) sum(done[task]);
  });
  Matrix<DD> sums(cols_, cols_);
  for (const Task& task : done) {
    const kernels::Strip& strip = task.strip;
    for (Index i = strip.first; i < strip.last; ++i) {
      if (i % 256 == 255) job.checkpoint();
      const Index at = (i - strip.first) * strip.stride;
      for (Index j = 0; j <= i; ++j) sums[i][j] += DD{strip.hi[at + j], strip.lo[at + j]};
    }
  }
  return sums;
}

}  // namespace linregc
