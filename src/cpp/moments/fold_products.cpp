// Rows are packed in order, as for one fit. Each is then copied, in cache, to the rows that its
// fold has waiting, and those are multiplied whenever they fill a slab or a panel.
#include "moments/fold_products.hpp"

#include <array>
#include <cstring>

#include "linalg/slab_sums.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using kernels::kColumnStride;
using kernels::kGroupColumns;
using kernels::kGroupStride;
using kernels::kSlabRows;

// With more columns, gathering rows costs little beside their products, which threads should share.
constexpr Index kMaxDealtColumns = 512;
// Each task has a block of rows waiting for each fold: 8 MB for this many columns in all.
constexpr Index kMaxWaitingColumns = 4096;
// A part of the rows must give each fold this many, to repay its own sums.
constexpr Index kMinRowsToRepaySums = 2048;
// The sums of all the parts and folds may take about this much.
constexpr double kFoldSumBytes = 32 << 20;

// All the products of `cols` columns, but for those of two columns past the `leading` ones.
kernels::Strip whole_triangle(Index cols, Index leading) {
  leading = round_up(leading, kGroupColumns);
  const Index stride = std::min(round_up(cols, kGroupColumns), leading + kGroupColumns);
  return {0, cols, stride, nullptr, nullptr, leading};
}

// In float64, for one target. A slab's columns are [X, y, 1].
class FoldSlabs {
 public:
  FoldSlabs(const Dataset& data, const Scaling& scaling, std::vector<CrossProducts>& sums)
      : data_(data),
        scaling_(scaling),
        scale_(scaling.scales()),
        cols_(data.columns() + 1),
        groups_(divide_up(cols_, kGroupColumns)),
        packed_(groups_ * kGroupStride),
        waiting_(sums.size()),
        sums_(sums) {
    recent_.reserve(sums.size());
    for (Index f = 0; f < length(sums); ++f) recent_.emplace_back(whole_triangle(cols_, cols_));
    pack_ones(kSlabRows, nullptr);
  }

  void add_block(Index row, Index count, const std::int32_t* folds) {
    if (data_.weighted())
      read_weight_roots(data_, scaling_, {}, row, count, roots_.data(), nullptr);
    for (Index done = 0; done < count; done += kSlabRows) {
      const Index rows = std::min(kSlabRows, count - done);
      pack(row + done, rows, data_.weighted() ? &roots_[done] : nullptr);
      ahead_ = std::max(ahead_, row + done + (2 * kSlabRows));
      deal(rows, folds + done);
    }
  }

  void finish() {
    for (Index f = 0; f < length(sums_); ++f) {
      if (waiting_[f] > 0) multiply(f);
      carry(f);
    }
  }

 private:
  void pack(Index row, Index rows, const double* roots) {
    const Index d = data_.X.cols();
    data_.X.pack_slab(row, rows, scale_.data(), scaling_.shift.data(), roots, 0, packed_.data());
    data_.y.pack_slab(row, rows, &scale_[d], &scaling_.shift[d], roots, d, packed_.data());
    if (roots != nullptr) pack_ones(rows, roots);
  }

  void pack_ones(Index rows, const double* roots) {
    const double one = 1;
    const double zero = 0;
    Design::constant(&one, rows).pack_slab(0, rows, &one, &zero, roots, cols_ - 1, packed_.data());
  }

  void deal(Index rows, const std::int32_t* folds) {
    const Index depth = recent_[0].depth();
    const Index end = groups_ * kGroupStride;
    const double* from = packed_.data();
    for (Index i = 0; i < rows; ++i, from += kGroupColumns) {
      const Index f = folds[i];
      if (f < 0) continue;
      const Index place = waiting_[f]++;
      double* to = recent_[f].slab(place) + (place % kSlabRows * kGroupColumns);
      for (Index at = 0; at < end; at += kGroupStride)
        std::memcpy(to + at, from + at, kGroupColumns * sizeof(double));
      if (place + 1 == depth) multiply(f);
    }
  }

  // The folds fill up at about the same time, so each prefetches the rows after the last one's.
  void multiply(Index f) {
    if (recent_[f].add(waiting_[f], data_.X.lines_of_slab(ahead_, lines_))) carry(f);
    ahead_ += kSlabRows;
    sums_[f].rows += waiting_[f];
    waiting_[f] = 0;
  }

  // Moves the recent sums to their places among the products of [1, X, y].
  void carry(Index f) {
    SymmetricMatrix& sums = sums_[f].sums;
    const Index ones = cols_ - 1;
    for (Index i = 0; i < ones; ++i) {
      recent_[f].carry(i, 0, i + 1, sums[i + 1] + 1);
      recent_[f].carry(ones, i, 1, sums[i + 1]);
    }
    recent_[f].carry(ones, ones, 1, sums[0]);
  }

  const Dataset& data_;
  const Scaling& scaling_;
  std::vector<double> scale_;
  Index cols_;
  Index groups_;
  Zeros<double> packed_;
  std::vector<SlabSums> recent_;
  std::vector<Index> waiting_;
  std::vector<CrossProducts>& sums_;
  Index ahead_ = 0;  // the first row that has not been prefetched
  std::vector<std::uintptr_t> lines_;
  std::array<double, kBlockRows> roots_{};
};

// In either precision. A panel's columns are [1, X, y].
class FoldPanels {
 public:
  FoldPanels(const Dataset& data, const Scaling& scaling, Precision precision,
             std::vector<CrossProducts>& sums)
      : data_(data),
        is_exact_(precision == Precision::double_double),
        cols_(data.columns() + 1),
        reader_(data, scaling, precision, cols_),
        strip_(whole_triangle(cols_, data.X.cols() + 1)),
        folds_(sums.size()),
        norms_(cols_ + kSpareColumns),
        sums_(sums) {
    const bool has_rest = reader_.weight_rest() != nullptr;
    for (Fold& fold : folds_) {
      fold.values = Panel(cols_, kBlockRows);
      if (has_rest) fold.weight_rest = Panel(1, kBlockRows);
      fold.sums = Zeros<double>(2 * cols_ * strip_.stride);
    }
    if (!has_rest) return;
    weighted_ = Panel(cols_, kBlockRows);
    weighted_low_ = Panel(cols_, kBlockRows);
  }

  void add_block(Index row, Index count, const std::int32_t* folds) {
    const kernels::Columns from = reader_.read(row, count).right;
    const double* rest = reader_.weight_rest();
    ahead_ = std::max(ahead_, row + count);
    for (Index i = 0; i < count; ++i) {
      if (folds[i] < 0) continue;
      Fold& fold = folds_[folds[i]];
      const Index place = fold.waiting++;
      copy_row(from.hi + i, fold.values[0] + place);
      if (from.lo != nullptr) {
        if (!fold.low) fold.low = Panel(cols_, kBlockRows, true);
        copy_row(from.lo + i, fold.low[0] + place);
        fold.has_low = true;
      }
      if (rest != nullptr) fold.weight_rest[0][place] = rest[i];
      if (place + 1 == kBlockRows) multiply(folds[i]);
    }
  }

  void finish() {
    for (Index f = 0; f < length(folds_); ++f) {
      if (folds_[f].waiting > 0) multiply(f);
      const kernels::Strip strip = strip_of(folds_[f]);
      SymmetricMatrix& sums = sums_[f].sums;
      const auto entry = [&](Index i, Index j) {
        return DD{strip.hi[place_in(strip, i, j)], strip.lo[place_in(strip, i, j)]};
      };
      for (Index i = 0; i < cols_; ++i) {
        for (Index j = 0; j < sums.width(i); ++j) sums[i][j] = entry(i, j);
        sums.diagonal(i) = entry(i, i);
      }
    }
  }

 private:
  struct Fold {
    Index waiting = 0;
    Panel values;
    Panel low;  // zero unless has_low
    bool has_low = false;
    Panel weight_rest;
    Zeros<double> sums;
  };

  void copy_row(const double* from, double* to) const {
    const Index end = cols_ * kColumnStride;
    LINREGC_UNROLLED
    for (Index at = 0; at < end; at += kColumnStride) to[at] = from[at];
  }

  kernels::Strip strip_of(Fold& fold) const {
    kernels::Strip strip = strip_;
    strip.hi = fold.sums.data();
    strip.lo = strip.hi + (cols_ * strip.stride);
    return strip;
  }

  // The folds fill up at about the same time, so each prefetches the rows after the last one's.
  void multiply(Index f) {
    Fold& fold = folds_[f];
    const auto& panel = kernels::active<kernels::PanelKernels>();
    const auto& products = kernels::active<kernels::ProductKernels>();
    const Index count = round_up(fold.waiting, kernels::kRowGroup);
    for (Index j = 0; j < cols_; ++j)
      std::fill(fold.values[j] + fold.waiting, fold.values[j] + count, 0.0);
    const kernels::Columns columns{fold.values[0], fold.has_low ? fold.low[0] : nullptr};
    kernels::Block block{count, columns, columns, norms_.data(), 1, {}};
    block.next = {{data_.X.memory_of_rows(ahead_, kBlockRows),
                   data_.y.memory_of_rows(ahead_, kBlockRows),
                   data_.weights.memory_of_rows(ahead_, kBlockRows)}};
    ahead_ += kBlockRows;
    if (fold.weight_rest) {
      std::fill(fold.weight_rest[0] + fold.waiting, fold.weight_rest[0] + count, 0.0);
      block.left = {weighted_[0], weighted_low_[0]};
      block.growth = 4;  // the rest of a weight is less than this
      panel.multiply_exactly(columns, count, cols_, fold.weight_rest[0], block.left);
    }
    if (is_exact_) panel.norms(columns.hi, count, cols_, norms_.data());
    (is_exact_ ? products.add_exact_products : products.add_products)(block, strip_of(fold));
    for (Index j = 0; j < cols_ && fold.has_low; ++j) std::fill_n(fold.low[j], count, 0.0);
    fold.has_low = false;
    sums_[f].rows += fold.waiting;
    fold.waiting = 0;
  }

  const Dataset& data_;
  bool is_exact_;
  Index cols_;
  BlockReader reader_;
  kernels::Strip strip_;
  std::vector<Fold> folds_;
  std::vector<double> norms_;
  Panel weighted_;
  Panel weighted_low_;
  std::vector<CrossProducts>& sums_;
  Index ahead_ = 0;  // the first row that has not been prefetched
};

// A power of two, which threads share evenly.
Index parts_for_folds(const Dataset& data, Index folds) {
  const double bytes =
      real(folds * SymmetricMatrix::entries(data.columns() + 1, data.X.cols() + 1)) * sizeof(DD);
  const double most =
      std::min(kFoldSumBytes / bytes, real(data.rows()) / real(folds * kMinRowsToRepaySums));
  Index parts = 2;
  while (real(2 * parts) <= most) parts *= 2;
  return parts;
}

}  // namespace

bool suits_fold_products(const Dataset& data, Index folds) {
  return !data.X.is_sparse() && data.rows() >= folds * kBlockRows &&
         data.columns() <= kMaxDealtColumns && folds * data.columns() <= kMaxWaitingColumns;
}

std::vector<CrossProducts> fold_products(const Dataset& data,
                                         const std::vector<std::int32_t>& fold_of_row, Index folds,
                                         const Scaling& scaling, Precision precision, Job& job) {
  const Index cols = data.columns() + 1;
  const bool uses_slabs = precision == Precision::float64 && data.y.cols() == 1 &&
                          data.X.cols() >= kernels::active<kernels::SlabKernels>().min_columns;
  const RowParts parts(data.rows(), parts_for_folds(data, folds));
  std::vector<std::vector<CrossProducts>> of_part(parts.count());
  job.expect_rows(data.rows());
  const double cycles = real(data.rows()) * real(cols) * (2 + (real(cols) / 14));
  job.parallel_for(parts.count(), cycles, [&](Index part) {
    std::vector<CrossProducts>& sums = of_part[part];
    for (Index f = 0; f < folds; ++f) sums.push_back({SymmetricMatrix(cols, data.X.cols() + 1)});
    const auto sum_with = [&](auto&& waiting) {
      parts.for_each_block(part, job, [&](Index row, Index count) {
        waiting.add_block(row, count, &fold_of_row[row]);
      });
      waiting.finish();
    };
    if (uses_slabs) {
      sum_with(FoldSlabs(data, scaling, sums));
    } else {
      sum_with(FoldPanels(data, scaling, precision, sums));
    }
  });
  std::vector<CrossProducts>& total = of_part[0];
  job.parallel_for(folds, real(folds * parts.count() * cols * cols), [&](Index f) {
    for (Index part = 1; part < parts.count(); ++part) {
      const CrossProducts& more = of_part[part][f];
      total[f].rows += more.rows;
      for (Index i = 0; i < cols; ++i)
        add_multiple(DD{1}, more.sums[i], more.sums.width(i) + 1, total[f].sums[i]);
    }
  });
  return std::move(total);
}

}  // namespace linregc
