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
      leading_(leading),
      cycles_(real(rows) * (precision == Precision::float64
                                ? (0.6 * real(cols)) + (area(cols) / 7)
                                : (1.2 * real(cols)) + (area(cols) / 3))),
      parts_(rows, max_parts_for(area(cols))) {
  // The solver that follows holds several such matrices at once.
  require_memory(8 * sizeof(DD) * area(cols), "the cross products of the columns");
  if (leading < 96) return;
  // Each strip packs the rows again, so there are only as many as keep every thread busy.
  const Index threads = job.threads_for(parts_.count() * (leading / 48), cycles_);
  const double block_cycles = cycles_ / real(divide_up(rows, kernels::kBlockRows));
  strips_ = std::max(divide_up(threads, parts_.count()),
                     1 + static_cast<Index>(block_cycles / kCyclesBetweenChecks));
  while (strips_ * parts_.count() % threads != 0 && strips_ * parts_.count() < 4 * threads)
    ++strips_;
  strips_ = std::min(strips_, cols / 16);
}

double GramPlan::area(Index rows) const {
  const Index whole = std::min(rows, leading_);
  return (square(real(whole)) / 2) + (real(rows - whole) * real(leading_ + kGroupColumns));
}

Index GramPlan::edge(Index strip) const {
  if (strip == strips_) return cols_;
  // A later strip packs more columns, and so gets fewer products. Packing a column takes about as
  // long as this many.
  constexpr double kPacking = 16;
  const double share = real(strip) / real(strips_);
  const double wanted = (share * area(cols_)) + (kPacking * real(cols_) * share * (1 - share) / 2);
  Index rows = 0;
  while (rows < cols_ && area(rows + (kGroupColumns / 2)) < wanted) rows += kGroupColumns;
  return std::min(cols_, rows);
}

kernels::Strip GramPlan::strip_of(Index task) const {
  const Index last = edge((task % strips_) + 1);
  const Index leading = round_up(leading_, kGroupColumns);
  const Index stride = std::min(round_up(last, kGroupColumns), leading + kGroupColumns);
  return {edge(task % strips_), last, stride, nullptr, nullptr, leading};
}

void GramPlan::run(Job& job, const Sum& sum) const {
  job.expect_rows(rows_ * strips_);
  job.parallel_for(strips_ * parts_.count(), cycles_, [&](Index task) {
    const kernels::Strip strip = strip_of(task);
    if (strip.first < strip.last) sum(task / strips_, strip);
  });
}

SymmetricMatrix GramPlan::add_up(Job& job, const Sum& sum) const {
  struct Sums {
    kernels::Strip strip{};
    Zeros<double> storage;
  };
  std::vector<Sums> done(strips_ * parts_.count());
  job.expect_rows(rows_ * strips_);
  job.parallel_for(length(done), cycles_, [&](Index task) {
    auto& [strip, storage] = done[task];
    strip = strip_of(task);
    const Index size = (strip.last - strip.first) * strip.stride;
    if (size == 0) return;
    storage = Zeros<double>(2 * size);
    strip.hi = storage.data();
    strip.lo = strip.hi + size;
    sum(task / strips_, strip);
  });
  SymmetricMatrix all(cols_, leading_);
  job.for_each_row(cols_, 5 * area(cols_) * real(parts_.count()), [&](Index i) {
    Index task = 0;
    while (done[task].strip.last <= i) ++task;
    DD* out = all[i];
    for (; task < length(done); task += strips_) {
      const kernels::Strip& strip = done[task].strip;
      const Index first = place_in(strip, i, 0);
      const Index last = place_in(strip, i, i);
      for (Index j = 0; j < all.width(i); ++j)
        out[j] += DD{strip.hi[first + j], strip.lo[first + j]};
      all.diagonal(i) += DD{strip.hi[last], strip.lo[last]};
    }
  });
  return all;
}

}  // namespace linregc
