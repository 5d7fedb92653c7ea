#include "moments/cross_products.hpp"

#include <array>
#include <atomic>

#include "linalg/gram.hpp"
#include "moments/sparse_products.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;
using kernels::kSlabRows;

// A sum takes 64 roundings within a slab, and this many more before it moves to double-double.
constexpr Index kSlabsBetweenCarries = 32;
constexpr Index kPrefetchedRowsAhead = 2 * kSlabRows;

// One task's float64 sums, for data with too many columns for a panel to stay in the L1 cache. The
// slab's columns are [X, y, 1], which keeps X's groups aligned.
class SlabSums {
 public:
  SlabSums(const Dataset& data, const Scaling& scaling, const kernels::Strip& strip,
           WeightHook hook)
      : data_(data),
        scaling_(scaling),
        hook_(std::move(hook)),
        scale_(scaling.scales()),
        features_(data.X.column_range(0, std::min(data.X.cols(), strip.last))),
        targets_(data.y.column_range(
            0, std::clamp<Index>(strip.last - data.X.cols(), 0, data.y.cols()))),
        has_ones_(strip.last > data.columns()),
        weighted_(data.weighted() || hook_),
        storage_(real(slab_size(strip) + strip_size(strip)) * sizeof(double),
                 "the cross products of the columns"),
        slab_(static_cast<double*>(storage_.data())),
        sums_(strip),
        recent_{strip.first, strip.last, strip.stride, slab_ + slab_size(strip), nullptr} {
    std::fill_n(slab_, slab_size(strip) + strip_size(strip), 0.0);
    if (has_ones_ && !weighted_) pack_ones(kSlabRows, nullptr);
  }

  // Returns how many of the rows have a positive weight.
  Index add_block(Index row, Index count) {
    const Index positive =
        weighted_ ? read_weight_roots(data_, scaling_, hook_, row, count, roots_.data(), nullptr)
                  : count;
    for (Index done = 0; done < count; done += kSlabRows) {
      const Index rows = std::min(kSlabRows, count - done);
      const double* roots = weighted_ ? &roots_[done] : nullptr;
      const Index d = data_.X.cols();
      features_.pack_slab(row + done, rows, scale_.data(), scaling_.shift.data(), roots, 0, slab_);
      targets_.pack_slab(row + done, rows, &scale_[d], &scaling_.shift[d], roots, d, slab_);
      if (has_ones_ && weighted_) pack_ones(rows, roots);
      kernels_.add_products(slab_, rows, recent_,
                            features_.lines_of_slab(row + done + kPrefetchedRowsAhead, lines_));
      if (++slabs_ % kSlabsBetweenCarries == 0) carry();
    }
    return positive;
  }

  void carry() { kernels_.carry(recent_, sums_); }

 private:
  void pack_ones(Index rows, const double* roots) {
    const double one = 1;
    const double zero = 0;
    Design::constant(&one, rows).pack_slab(0, rows, &one, &zero, roots, data_.columns(), slab_);
  }

  static Index slab_size(const kernels::Strip& strip) {
    return strip.stride / kGroupColumns * kernels::kGroupStride;
  }
  static Index strip_size(const kernels::Strip& strip) {
    return (strip.stride - strip.first) * strip.stride;
  }

  const kernels::SlabKernels& kernels_ = kernels::active<kernels::SlabKernels>();
  const Dataset& data_;
  const Scaling& scaling_;
  WeightHook hook_;
  std::vector<double> scale_;
  Design features_;
  Design targets_;
  bool has_ones_;
  bool weighted_;
  LargeBuffer storage_;
  double* slab_;
  kernels::Strip sums_;
  kernels::Strip recent_;
  std::vector<std::uintptr_t> lines_;
  std::array<double, kernels::kBlockRows> roots_{};
  Index slabs_ = 0;
};

CrossProducts sum_slabs(const Dataset& data, const Scaling& scaling, Job& job,
                        const std::function<WeightHook()>& make_hook) {
  const Index p = data.columns();
  const GramPlan plan(data.rows(), p + 1, Precision::float64, job);
  std::atomic<Index> positive{0};
  const Matrix<DD> ones_last = plan.run(job, [&](const GramPlan::Task& task) {
    SlabSums sums(data, scaling, task.strip, make_hook ? make_hook() : WeightHook());
    Index count = 0;
    plan.parts.for_each_block(task.part, job,
                              [&](Index row, Index size) { count += sums.add_block(row, size); });
    sums.carry();
    if (task.strip.last == p + 1) positive += count;
  });
  Matrix<DD> sums(p + 1, p + 1);
  sums[0][0] = ones_last[p][p];
  for (Index i = 0; i < p; ++i) {
    if (p > 256) job.checkpoint();
    sums[i + 1][0] = ones_last[p][i];
    std::copy_n(ones_last[i], i + 1, sums[i + 1] + 1);
  }
  return {std::move(sums), positive};
}

}  // namespace

CrossProducts cross_products(const Dataset& data, const Scaling& scaling, Precision precision,
                             Job& job, const std::function<WeightHook()>& make_hook) {
  if (data.X.is_sparse()) return sparse_products(data, scaling, job, make_hook);
  if (precision == Precision::float64 && data.rows() >= kSlabRows &&
      data.X.cols() >= kernels::active<kernels::SlabKernels>().min_columns)
    return sum_slabs(data, scaling, job, make_hook);
  std::atomic<Index> rows{0};
  Matrix<DD> sums = gram_matrix(
      data.rows(), data.columns() + 1, precision, job, [&](Index cols, const auto& use) {
        BlockReader reader(data, scaling, precision, cols, make_hook ? make_hook() : WeightHook());
        use([&](Index row, Index count) -> const kernels::Block& {
          reader.read(row, count);
          return reader.both_sides();
        });
        if (cols == data.columns() + 1) rows += reader.rows_of_positive_weight();
      });
  return {std::move(sums), rows};
}

}  // namespace linregc
