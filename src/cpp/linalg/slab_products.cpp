#include "linalg/slab_products.hpp"

#include <array>
#include <atomic>

#include "kernels/slab.hpp"
#include "linalg/cross_products.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;
using kernels::kSlabRows;

// A sum takes 64 roundings within a slab, and this many more before it moves to double-double.
constexpr Index kSlabsBetweenCarries = 32;
constexpr Index kPrefetchedRowsAhead = 2 * kSlabRows;

// Where the cache lines of a slab's worth of X lie, from the start of its first row. There is one
// spare at the end.
std::vector<std::uintptr_t> line_offsets(const MatrixView& X) {
  std::vector<std::uintptr_t> offsets;
  for_each_line(memory_of(X, 0, kSlabRows, X.cols),
                [&](Index offset) { offsets.push_back(offset); });
  offsets.push_back(0);
  return offsets;
}

// One task's sums. The slab's columns are [X, y, 1], which keeps X's groups aligned.
class SlabSums {
 public:
  SlabSums(const Dataset& data, const Frame& frame, const kernels::Strip& strip)
      : data_(data),
        frame_(frame),
        scale_(data.columns()),
        storage_(real(slab_size(strip) + strip_size(strip)) * sizeof(double),
                 "the cross products of the columns"),
        slab_(static_cast<double*>(storage_.data())),
        sums_(strip),
        recent_{strip.first, strip.last, strip.stride, slab_ + slab_size(strip), nullptr} {
    std::fill_n(slab_, slab_size(strip) + strip_size(strip), 0.0);
    for (Index j = 0; j < data.columns(); ++j) scale_[j] = times_two_to(1.0, -frame.exponent[j]);
    Index first = 0;
    for (const MatrixView* view : {&data.X, &data.y}) {
      const MatrixView needed = columns_of(*view, 0, std::min(view->cols, strip.last - first));
      if (needed.cols > 0) sources_.push_back({needed, first, &scale_[first], &frame.shift[first]});
      first += view->cols;
    }
    offsets_ = line_offsets(sources_[0].view);
    if (strip.last <= first) return;
    const kernels::SlabSource ones{{&kOne, data.rows(), 1, 0, 0}, first, &kOne, &kZero};
    if (data.weighted()) {
      sources_.push_back(ones);
    } else {
      kernels_.pack(ones, 0, kSlabRows, nullptr, slab_);
    }
  }

  // Returns how many of the rows have a positive weight.
  Index add_block(Index row, Index count) {
    const Index positive =
        data_.weighted() ? read_weight_roots(data_, frame_, row, count, roots_.data(), nullptr)
                         : count;
    for (Index done = 0; done < count; done += kSlabRows) {
      const Index rows = std::min(kSlabRows, count - done);
      for (const kernels::SlabSource& source : sources_) {
        kernels_.pack(source, row + done, rows, data_.weighted() ? &roots_[done] : nullptr, slab_);
      }
      const std::uintptr_t ahead =
          memory_of(data_.X, row + done + kPrefetchedRowsAhead, 1, 1).first;
      kernels_.add_products(slab_, rows, recent_,
                            {ahead, offsets_.data(), ahead == 0 ? 0 : length(offsets_) - 1});
      if (++slabs_ % kSlabsBetweenCarries == 0) carry();
    }
    return positive;
  }

  void carry() { kernels_.carry(recent_, sums_); }

 private:
  static constexpr double kOne = 1;
  static constexpr double kZero = 0;

  static Index slab_size(const kernels::Strip& strip) {
    return strip.stride / kGroupColumns * kernels::kGroupStride;
  }
  static Index strip_size(const kernels::Strip& strip) {
    return (strip.stride - strip.first) * strip.stride;
  }

  const kernels::SlabKernels& kernels_ = kernels::active<kernels::SlabKernels>();
  const Dataset& data_;
  const Frame& frame_;
  std::vector<double> scale_;
  LargeBuffer storage_;
  double* slab_;
  kernels::Strip sums_;
  kernels::Strip recent_;
  std::vector<kernels::SlabSource> sources_;
  std::vector<std::uintptr_t> offsets_;
  std::array<double, kernels::kBlockRows> roots_{};
  Index slabs_ = 0;
};

}  // namespace

bool suits_slabs(const Dataset& data) {
  return data.X.cols >= kernels::active<kernels::SlabKernels>().fewest_columns &&
         data.rows() >= kSlabRows;
}

Matrix<DD> slab_products(const Dataset& data, const Frame& frame, Index& rows, Job& job) {
  const Index p = data.columns();
  const ProductPlan plan(data.rows(), p + 1, Precision::float64, job);
  std::atomic<Index> positive{0};
  const Matrix<DD> ones_last = plan.run(job, [&](const ProductPlan::Task& task) {
    SlabSums sums(data, frame, task.strip);
    Index count = 0;
    plan.parts.for_each_block(task.part, job,
                              [&](Index row, Index size) { count += sums.add_block(row, size); });
    sums.carry();
    if (task.strip.last == p + 1) positive += count;
  });
  rows = positive;
  Matrix<DD> sums(p + 1, p + 1);
  sums[0][0] = ones_last[p][p];
  for (Index i = 0; i < p; ++i) {
    if (p > 256) job.checkpoint();
    sums[i + 1][0] = ones_last[p][i];
    std::copy_n(ones_last[i], i + 1, sums[i + 1] + 1);
  }
  return sums;
}

}  // namespace linregc
