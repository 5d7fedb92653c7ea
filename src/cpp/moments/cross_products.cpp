#include "moments/cross_products.hpp"

#include <array>
#include <atomic>
#include <utility>

#include "linalg/gram.hpp"
#include "moments/sparse_products.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;
using kernels::kSlabRows;

// A sum takes 64 roundings within a slab, and this many more before it moves to double-double.
constexpr Index kSlabsBetweenCarries = 32;
constexpr Index kPrefetchedRowsAhead = 2 * kSlabRows;

// Sums too many for the L2 cache are visited once for all the slabs of a block.
constexpr Index kMaxSumsInL2 = 60'000;

// The slab's columns are [X, 1, y], which keeps X's groups aligned; and so are y's, if it has any.
Index first_target(const Dataset& data) {
  return round_up(data.X.cols() + 1, data.y.cols() >= kGroupColumns ? kGroupColumns : 1);
}

// One task's float64 sums, for data with too many columns for a panel to stay in the L1 cache.
class SlabSums {
 public:
  SlabSums(const Dataset& data, const Scaling& scaling, const kernels::Strip& strip,
           WeightHook hook, SymmetricMatrix& sums)
      : data_(data),
        scaling_(scaling),
        hook_(std::move(hook)),
        scale_(scaling.scales()),
        first_target_(first_target(data)),
        features_(data.X.column_range(0, std::min(data.X.cols(), strip.last))),
        targets_(data.y.column_range(
            0, std::clamp<Index>(strip.last - first_target_, 0, data.y.cols()))),
        has_ones_(strip.last > data.X.cols()),
        weighted_(data.weighted() || hook_),
        slab_size_(divide_up(strip.last, kGroupColumns) * kernels::kGroupStride),
        depth_(strip.stride > 256 && strip_size(strip) > kMaxSumsInL2 ? kernels::kBlockRows
                                                                      : kSlabRows),
        storage_((depth_ / kSlabRows * slab_size_) + strip_size(strip)),
        sums_(sums),
        recent_(strip) {
    recent_.hi = slab(depth_);
    for (Index row = 0; row < depth_ && has_ones_ && !weighted_; row += kSlabRows)
      pack_ones(kSlabRows, nullptr, slab(row));
  }

  // Returns how many of the rows have a positive weight.
  Index add_block(Index row, Index count) {
    const Index positive =
        weighted_ ? read_weight_roots(data_, scaling_, hook_, row, count, roots_.data(), nullptr)
                  : count;
    const Design& widest = targets_.cols() > features_.cols() ? targets_ : features_;
    for (Index done = 0; done < count; done += depth_) {
      const Index rows = std::min(depth_, count - done);
      for (Index at = 0; at < rows; at += kSlabRows) {
        pack(row + done + at, std::min(kSlabRows, rows - at),
             weighted_ ? &roots_[done + at] : nullptr, slab(at));
      }
      const Index ahead = row + done + std::max(depth_, kPrefetchedRowsAhead);
      kernels_.add_products({slab(0), rows, slab_size_}, recent_,
                            widest.lines_of_slab(ahead, lines_));
      slabs_ += depth_ / kSlabRows;
      if (slabs_ == kSlabsBetweenCarries) carry();
    }
    return positive;
  }

  // Moves the recent sums to their places among the products of [1, X, y].
  void carry() {
    if (std::exchange(slabs_, 0) == 0) return;
    const Index d = data_.X.cols();
    const auto move = [&](Index i, Index j, DD& sum) {
      sum += DD{std::exchange(recent_.hi[place_in(recent_, i, j)], 0)};
    };
    for (Index i = recent_.first; i < recent_.last; ++i) {
      double* recent = recent_.hi + place_in(recent_, i, 0);
      if (i < d) {
        kernels_.carry(recent, i + 1, sums_[i + 1] + 1);
      } else if (i == d) {
        for (Index j = 0; j <= d; ++j) move(d, j, sums_[j < d ? j + 1 : 0][0]);
      } else if (i >= first_target_) {
        DD* sums = sums_[1 + d + i - first_target_];
        move(i, d, sums[0]);
        kernels_.carry(recent, d, sums + 1);
        move(i, i, sums[d + 1]);
      }
    }
  }

 private:
  double* slab(Index row) { return storage_.data() + (row / kSlabRows * slab_size_); }

  void pack(Index row, Index rows, const double* roots, double* to) {
    const Index d = data_.X.cols();
    features_.pack_slab(row, rows, scale_.data(), scaling_.shift.data(), roots, 0, to);
    targets_.pack_slab(row, rows, &scale_[d], &scaling_.shift[d], roots, first_target_, to);
    if (has_ones_ && weighted_) pack_ones(rows, roots, to);
  }

  void pack_ones(Index rows, const double* roots, double* to) {
    const double one = 1;
    const double zero = 0;
    Design::constant(&one, rows).pack_slab(0, rows, &one, &zero, roots, data_.X.cols(), to);
  }

  static Index strip_size(const kernels::Strip& strip) {
    return round_up(strip.last - strip.first, kGroupColumns) * strip.stride;
  }

  const kernels::SlabKernels& kernels_ = kernels::active<kernels::SlabKernels>();
  const Dataset& data_;
  const Scaling& scaling_;
  WeightHook hook_;
  std::vector<double> scale_;
  Index first_target_;
  Design features_;
  Design targets_;
  bool has_ones_;
  bool weighted_;
  Index slab_size_;
  Index depth_;  // the rows that are packed at once
  Zeros<double> storage_;
  SymmetricMatrix& sums_;
  kernels::Strip recent_;
  std::vector<std::uintptr_t> lines_;
  std::array<double, kernels::kBlockRows> roots_{};
  Index slabs_ = 0;
};

CrossProducts sum_slabs(const Dataset& data, const Scaling& scaling, Job& job,
                        const std::function<WeightHook()>& make_hook) {
  const Index d = data.X.cols();
  const Index cols = first_target(data) + data.y.cols();
  const GramPlan plan(data.rows(), cols, d + 1, Precision::float64, job);
  std::vector<SymmetricMatrix> parts(plan.parts().count());
  for (SymmetricMatrix& part : parts) part = SymmetricMatrix(data.columns() + 1, d + 1);
  std::atomic<Index> positive{0};
  plan.run(job, [&](Index part, const kernels::Strip& strip) {
    SlabSums sums(data, scaling, strip, make_hook ? make_hook() : WeightHook(), parts[part]);
    Index count = 0;
    plan.parts().for_each_block(part, job,
                                [&](Index row, Index size) { count += sums.add_block(row, size); });
    sums.carry();
    if (strip.last == cols) positive += count;
  });
  SymmetricMatrix& total = parts[0];
  job.for_each_row(total.rows(), real(total.rows() * d * (length(parts) - 1)), [&](Index i) {
    for (Index part = 1; part < length(parts); ++part)
      add_multiple(DD{1}, parts[part][i], total.width(i) + 1, total[i]);
  });
  return {std::move(total), positive};
}

}  // namespace

CrossProducts cross_products(const Dataset& data, const Scaling& scaling, Precision precision,
                             Job& job, const std::function<WeightHook()>& make_hook) {
  if (data.X.is_sparse()) return sparse_products(data, scaling, job, make_hook);
  if (precision == Precision::float64 && data.rows() >= kSlabRows &&
      data.X.cols() >= kernels::active<kernels::SlabKernels>().min_columns)
    return sum_slabs(data, scaling, job, make_hook);
  std::atomic<Index> rows{0};
  SymmetricMatrix sums = gram_matrix(data.rows(), data.columns() + 1, data.X.cols() + 1, precision,
                                     job, [&](Index cols, const auto& use) {
                                       BlockReader reader(data, scaling, precision, cols,
                                                          make_hook ? make_hook() : WeightHook());
                                       use([&](Index row, Index count) -> const kernels::Block& {
                                         reader.read(row, count);
                                         return reader.both_sides();
                                       });
                                       if (cols == data.columns() + 1)
                                         rows += reader.rows_of_positive_weight();
                                     });
  return {std::move(sums), rows};
}

}  // namespace linregc
