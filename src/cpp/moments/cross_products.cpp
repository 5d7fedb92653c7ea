#include "moments/cross_products.hpp"

#include <array>
#include <atomic>

#include "linalg/gram.hpp"
#include "linalg/slab_sums.hpp"
#include "moments/sparse_products.hpp"

namespace linregc {
namespace {

using kernels::kGroupColumns;
using kernels::kSlabRows;

constexpr Index kPrefetchedRowsAhead = 2 * kSlabRows;

// The slab's columns are [X, 1, y], which keeps X's groups aligned; and so are y's, if it has any.
Index first_target(const Dataset& data) {
  return round_up(data.X.cols() + 1, data.y.cols() >= kGroupColumns ? kGroupColumns : 1);
}

// Packs one strip's columns of a dataset into slabs, and sums their products.
class SlabReader {
 public:
  SlabReader(const Dataset& data, const Scaling& scaling, const kernels::Strip& strip,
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
        strip_(strip),
        recent_(strip),
        sums_(sums) {
    for (Index row = 0; row < recent_.depth() && has_ones_ && !weighted_; row += kSlabRows)
      pack_ones(kSlabRows, nullptr, recent_.slab(row));
  }

  // Returns how many of the rows have a positive weight.
  Index add_block(Index row, Index count) {
    const Index positive =
        weighted_ ? read_weight_roots(data_, scaling_, hook_, row, count, roots_.data(), nullptr)
                  : count;
    const Design& widest = targets_.cols() > features_.cols() ? targets_ : features_;
    const Index depth = recent_.depth();
    for (Index done = 0; done < count; done += depth) {
      const Index rows = std::min(depth, count - done);
      for (Index at = 0; at < rows; at += kSlabRows) {
        pack(row + done + at, std::min(kSlabRows, rows - at),
             weighted_ ? &roots_[done + at] : nullptr, recent_.slab(at));
      }
      const Index ahead = row + done + std::max(depth, kPrefetchedRowsAhead);
      if (recent_.add(rows, widest.lines_of_slab(ahead, lines_))) carry();
    }
    return positive;
  }

  // Moves the recent sums to their places among the products of [1, X, y].
  void carry() {
    const Index d = data_.X.cols();
    for (Index i = strip_.first; i < strip_.last; ++i) {
      if (i < d) {
        recent_.carry(i, 0, i + 1, sums_[i + 1] + 1);
      } else if (i == d) {
        for (Index j = 0; j <= d; ++j) recent_.carry(d, j, 1, sums_[j < d ? j + 1 : 0]);
      } else if (i >= first_target_) {
        DD* sums = sums_[1 + d + i - first_target_];
        recent_.carry(i, d, 1, sums);
        recent_.carry(i, 0, d, sums + 1);
        recent_.carry(i, i, 1, sums + d + 1);
      }
    }
  }

 private:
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

  const Dataset& data_;
  const Scaling& scaling_;
  WeightHook hook_;
  std::vector<double> scale_;
  Index first_target_;
  Design features_;
  Design targets_;
  bool has_ones_;
  bool weighted_;
  kernels::Strip strip_;
  SlabSums recent_;
  SymmetricMatrix& sums_;
  std::vector<std::uintptr_t> lines_;
  std::array<double, kernels::kBlockRows> roots_{};
};

CrossProducts sum_slabs(const Dataset& data, const Scaling& scaling, Job& job,
                        const std::function<WeightHook()>& make_hook) {
  const Index d = data.X.cols();
  const Index cols = first_target(data) + data.y.cols();
  const GramPlan plan(data.rows(), cols, d + 1, Precision::float64, job);
  std::atomic<Index> positive{0};
  SymmetricMatrix total = plan.add_up(
      data.columns() + 1, job, [&](Index part, const kernels::Strip& strip, SymmetricMatrix& sums) {
        SlabReader reader(data, scaling, strip, make_hook ? make_hook() : WeightHook(), sums);
        Index count = 0;
        plan.parts().for_each_block(
            part, job, [&](Index row, Index size) { count += reader.add_block(row, size); });
        reader.carry();
        if (strip.last == cols) positive += count;
      });
  return {std::move(total), positive};
}

}  // namespace

std::vector<DD> CrossProducts::times(const DD* v, Index count) const {
  const LevelRange& range = levels.range;
  const DD* const first_level = v + 1 + range.first;
  std::vector<DD> of_others(v, first_level);
  of_others.insert(of_others.end(), first_level + range.count, v + count);
  std::vector<DD> image(of_others.size());
  sums.multiply(of_others.data(), length(image), image.data());
  if (range.is_empty()) return image;

  const std::vector<DD> by_level(first_level, first_level + range.count);
  image[0] += dot(levels.sums, by_level);
  add_multiple(DD{1}, levels.transposed_times(by_level).data(), length(image) - 1,
               image.data() + 1);
  std::vector<DD> by_place(of_others.begin() + 1, of_others.end());
  by_place.resize(levels.origin.size());
  std::vector<DD> of_levels = levels.times(by_place);
  for (Index level = 0; level < range.count; ++level)
    of_levels[level] += (levels.sums[level] * v[0]) + (levels.squares[level] * by_level[level]);
  image.insert(image.begin() + 1 + range.first, of_levels.begin(), of_levels.end());
  return image;
}

CrossProducts cross_products(const Dataset& data, const Scaling& scaling, Precision precision,
                             Job& job, const std::function<WeightHook()>& make_hook) {
  if (data.X.is_sparse()) return sparse_products(data, scaling, job, make_hook);
  if (precision == Precision::float64 && data.rows() >= kSlabRows &&
      data.X.cols() >= kernels::active<kernels::SlabKernels>().min_columns)
    return sum_slabs(data, scaling, job, make_hook);
  std::atomic<Index> rows{0};
  SymmetricMatrix sums = gram_matrix(data.rows(), data.columns() + 1, data.X.cols() + 1, precision,
                                     job, [&](Index cols, const UseReader& use) {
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

SymmetricMatrix column_products(const Design& matrix, Precision precision, Job& job,
                                std::vector<double> scale) {
  const Index size = matrix.cols();
  scale.resize(size, 1.0);
  const std::vector<double> zeros(size);
  return gram_matrix(matrix.rows(), size, size, precision, job,
                     [&](Index cols, const UseReader& use) {
                       const Panel panel(cols, std::min(kernels::kBlockRows, matrix.rows()));
                       std::vector<double> norms(cols + kSpareColumns);
                       kernels::Block block{0, {panel[0]}, {panel[0]}, norms.data(), 1, {}};
                       use([&](Index row, Index count) -> const kernels::Block& {
                         matrix.column_range(0, cols).pack(row, count, scale.data(), zeros.data(),
                                                           nullptr, panel[0]);
                         block.count = round_up(count, kernels::kRowGroup);
                         if (precision == Precision::double_double)
                           kernels::active<kernels::PanelKernels>().norms(panel[0], block.count,
                                                                          cols, norms.data());
                         return block;
                       });
                     });
}

}  // namespace linregc
