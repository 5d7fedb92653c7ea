#include "linalg/gram.hpp"

#include "kernels/slab.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;

constexpr double kPartialSumBytes = 4 << 20;

// About the most that one strip of one block may take, for a prompt answer to Ctrl-C.
constexpr double kCyclesBetweenChecks = 2e8;

Index max_parts_for(double entries) {
  if (entries > 1e6) return 1;
  return std::max<Index>(2, static_cast<Index>(kPartialSumBytes / (entries * sizeof(DD))));
}

}  // namespace

GramPlan::GramPlan(Index rows, Index cols, Index leading, Precision precision, const Job& job)
    : rows_(rows),
      cols_(cols),
      leading_(round_up(leading, kGroupColumns)),
      cycles_(real(rows) * (precision == Precision::float64
                                ? (0.6 * real(cols)) + (area(cols) / 7)
                                : (1.2 * real(cols)) + (area(cols) / 3))),
      parts(rows, max_parts_for(area(cols))) {
  // The solver that follows holds several such matrices at once.
  require_memory(8 * sizeof(DD) * area(cols), "the cross products of the columns");
  if (leading < 96) return;
  // Each strip packs the rows again, so there are only as many as keep every thread busy.
  const Index threads = job.threads_for(parts.count() * (leading / 48), cycles_);
  const double block_cycles = cycles_ / real(divide_up(rows, kernels::kBlockRows));
  strips_ = std::max(divide_up(threads, parts.count()),
                     1 + static_cast<Index>(block_cycles / kCyclesBetweenChecks));
  while (strips_ * parts.count() % threads != 0 && strips_ * parts.count() < 4 * threads) ++strips_;
  strips_ = std::min(strips_, cols / 16);
}

double GramPlan::area(Index rows) const {
  const Index whole = std::min(rows, leading_);
  return (square(real(whole)) / 2) + (real(rows - whole) * real(leading_ + kGroupColumns));
}

GramPlan::Task GramPlan::start(Index task) const {
  // Packing a column takes as long as about this many of its products.
  constexpr double kPacking = 16;
  const auto edge = [&](Index strip) {
    if (strip == strips_) return cols_;
    // A later strip packs more columns, and so gets fewer products.
    const double share = real(strip) / real(strips_);
    const double wanted =
        (share * area(cols_)) + (kPacking * real(cols_) * share * (1 - share) / 2);
    Index rows = 0;
    while (rows < cols_ && area(rows + (kGroupColumns / 2)) < wanted) rows += kGroupColumns;
    return std::min(cols_, rows);
  };
  const Index first = edge(task % strips_);
  const Index last = edge((task % strips_) + 1);
  const Index stride = std::min(round_up(last, kGroupColumns), leading_ + kGroupColumns);
  const Index size = (last - first) * stride;
  Zeros<double> storage(2 * size);
  const kernels::Strip strip{first, last, stride, storage.data(), storage.data() + size, leading_};
  return {task / strips_, strip, std::move(storage)};
}

void GramPlan::run(Job& job, const std::function<void(const Task&)>& sum) {
  done_.resize(strips_ * parts.count());
  job.expect_rows(rows_ * strips_);
  job.parallel_for(length(done_), cycles_, [&](Index task) {
    done_[task] = start(task);
    if (done_[task].strip.first < done_[task].strip.last) sum(done_[task]);
  });
}

void GramPlan::read_sums(Index i, Index j, Index count, DD* out) const {
  Index first = 0;
  while (done_[first].strip.last <= i) ++first;
  for (Index task = first; task < length(done_); task += strips_) {
    const kernels::Strip& strip = done_[task].strip;
    const double* hi = strip.hi + place_in(strip, i, j);
    const double* lo = strip.lo + place_in(strip, i, j);
    if (task == first) {
      for (Index k = 0; k < count; ++k) out[k] = {hi[k], lo[k]};
    } else {
      for (Index k = 0; k < count; ++k) out[k] += DD{hi[k], lo[k]};
    }
  }
}

SymmetricMatrix GramPlan::sums(Index leading, Job& job) const {
  SymmetricMatrix all(cols_, leading);
  job.for_each_row(cols_, cycles_to_add(), [&](Index i) {
    read_sums(i, 0, all.width(i + 1), all[i]);
    if (i >= leading) read_sums(i, i, 1, &all.diagonal(i));
  });
  return all;
}

}  // namespace linregc
