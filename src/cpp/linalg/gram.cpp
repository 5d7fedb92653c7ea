#include "linalg/gram.hpp"

#include "linalg/slab_sums.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;

// Each part of the rows has its own matrix of sums. Together they should take about this much.
constexpr double kPartialSumBytes = 4 << 20;
// A matrix of more entries is not copied at all, and the threads divide it into strips.
constexpr double kMaxEntriesToCopy = 1e6;
// Each strip packs the rows again, which only this many columns for each strip repay.
constexpr Index kColumnsPerStrip = 48;
// Strips that are added to balance the threads, or to check for Ctrl-C, are no thinner on average.
constexpr Index kMinStripHeight = 16;

// About the most that one strip of one block may take, for a prompt answer to Ctrl-C.
constexpr double kCyclesBetweenChecks = 2e8;

Index max_parts_for(double entries) {
  if (entries > kMaxEntriesToCopy) return 1;
  return std::max<Index>(2, static_cast<Index>(kPartialSumBytes / (entries * sizeof(DD))));
}

struct Task {
  const RowParts& parts;
  Index part;
  kernels::Strip strip;
  SymmetricMatrix& sums;
  Job& job;
};

void sum_panels(const Task& task, Precision precision, const ReadBlock& read) {
  const auto& products = kernels::active<kernels::ProductKernels>();
  const auto add =
      precision == Precision::float64 ? products.add_products : products.add_exact_products;
  kernels::Strip strip = task.strip;
  const Index size = (strip.last - strip.first) * strip.stride;
  Zeros<double> storage(2 * size);
  strip.hi = storage.data();
  strip.lo = strip.hi + size;
  task.parts.for_each_block(task.part, task.job,
                            [&](Index row, Index count) { add(read(row, count), strip); });
  for (Index i = strip.first; i < strip.last; ++i) {
    const Index first = place_in(strip, i, 0);
    const Index last = place_in(strip, i, i);
    DD* out = task.sums[i];
    for (Index j = 0; j < task.sums.width(i); ++j)
      out[j] = {strip.hi[first + j], strip.lo[first + j]};
    task.sums.diagonal(i) = {strip.hi[last], strip.lo[last]};
  }
}

void sum_as_slabs(const Task& task, const ReadBlock& read) {
  const kernels::Strip& strip = task.strip;
  const std::vector<double> ones(strip.last, 1.0);
  const std::vector<double> zeros(strip.last);
  SlabSums recent(strip);
  const auto carry = [&] {
    for (Index i = strip.first; i < strip.last; ++i) recent.carry(i, 0, i + 1, task.sums[i]);
  };
  task.parts.for_each_block(task.part, task.job, [&](Index row, Index count) {
    const kernels::Block& block = read(row, count);
    const MatrixView panel{block.right.hi, block.count, strip.last, 1, kernels::kColumnStride};
    for (Index done = 0; done < block.count; done += recent.depth()) {
      const Index rows = std::min(recent.depth(), block.count - done);
      for (Index at = 0; at < rows; at += kernels::kSlabRows) {
        kernels::active<kernels::SlabKernels>().pack(
            {panel, 0, ones.data(), zeros.data()}, done + at,
            std::min(kernels::kSlabRows, rows - at), nullptr, recent.slab(at));
      }
      if (recent.add(rows, {})) carry();
    }
  });
  carry();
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
  if (leading < 2 * kColumnsPerStrip) return;
  // Each strip packs the rows again, so there are only as many as keep every thread busy.
  const Index threads = job.threads_for(parts_.count() * (leading / kColumnsPerStrip), cycles_);
  const double block_cycles = cycles_ / real(divide_up(rows, kernels::kBlockRows));
  strips_ = std::max(divide_up(threads, parts_.count()),
                     1 + static_cast<Index>(block_cycles / kCyclesBetweenChecks));
  // A few tasks must divide evenly among the threads. From four each, it matters little.
  while (strips_ * parts_.count() % threads != 0 && strips_ * parts_.count() < 4 * threads)
    ++strips_;
  strips_ = std::min(strips_, cols / kMinStripHeight);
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
  const double fraction = real(strip) / real(strips_);
  const double wanted =
      (fraction * area(cols_)) + (kPacking * real(cols_) * fraction * (1 - fraction) / 2);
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

SymmetricMatrix GramPlan::add_up(Index size, Job& job, const Sum& sum) const {
  SymmetricMatrix total(size, leading_);
  std::vector<SymmetricMatrix> others(parts_.count() - 1);
  for (SymmetricMatrix& sums : others) sums = SymmetricMatrix(size, leading_);
  job.expect_rows(rows_ * strips_);
  job.parallel_for(strips_ * parts_.count(), cycles_, [&](Index task) {
    const Index part = task / strips_;
    const kernels::Strip strip = strip_of(task);
    if (strip.first < strip.last) sum(part, strip, part == 0 ? total : others[part - 1]);
  });
  if (others.empty()) return total;
  job.for_each_row(size, 2 * area(size) * real(length(others)), [&](Index i) {
    for (const SymmetricMatrix& sums : others)
      add_multiple(DD{1}, sums[i], total.width(i) + 1, total[i]);
  });
  return total;
}

SymmetricMatrix gram_matrix(
    Index rows, Index cols, Index leading, Precision precision, Job& job,
    const std::function<void(Index cols, const UseReader& use)>& with_reader) {
  const GramPlan plan(rows, cols, leading, precision, job);
  const bool repacks = precision == Precision::float64 && leading == cols &&
                       switches::columns_without_repacking.is_exceeded_by(cols);
  return plan.add_up(cols, job,
                     [&](Index part, const kernels::Strip& strip, SymmetricMatrix& sums) {
                       const Task task{plan.parts(), part, strip, sums, job};
                       with_reader(strip.last, [&task, repacks, precision](const ReadBlock& read) {
                         if (repacks) {
                           sum_as_slabs(task, read);
                         } else {
                           sum_panels(task, precision, read);
                         }
                       });
                     });
}

}  // namespace linregc
