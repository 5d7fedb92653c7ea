#include "kernels/slab.hpp"

#include "kernels/outer_products.hpp"
#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

static_assert(kLanes <= kTileHeight);
// Measured. With fewer columns, a panel does as well.
constexpr Index kMinColumns = kLanes == 8 ? 4 : 40;

constexpr Index place_of(Index col) {
  const auto at = static_cast<std::size_t>(col);  // which divides faster
  return static_cast<Index>((at / kGroupColumns * kGroupStride) + (at % kGroupColumns));
}

// Puts as many adjacent columns of a row as V holds into the slab.
template <class V, bool Weighted>
class RowWriter {
 public:
  RowWriter(const SlabSource& source, Index j, const double* factor, double* slab)
      : factor_(factor), out_(slab + place_of(source.first + j)) {
    std::memcpy(&scale_, source.scale + j, sizeof(V));
    std::memcpy(&shift_, source.shift + j, sizeof(V));
  }

  void put(Index row, V x) const {
    const V value = mul_add(x, scale_, -shift_);  // x * scale is exact, so this rounds once
    const V multiplier = (Weighted ? factor_[row] : 1.0) - V{};
    double* to = out_ + (row * kGroupColumns);
    if constexpr (sizeof(V) == sizeof(double)) {
      *to = multiplier == 0 ? 0 : value * multiplier;
    } else {
      // Not a ?: on the scalar factor, which GCC 12 turns into a mask of one lane under AVX-512.
      store(to, Weighted ? select(multiplier == V{}, V{}, value * multiplier) : value);
    }
  }

 private:
  V scale_;
  V shift_;
  const double* factor_;
  double* out_;
};

// Calls pack(j) for fours of columns from `first` on, and returns where they end. If two or three
// are left in the last four's group, one more four overlaps it.
template <class Pack>
Index for_each_four(Index first, Index cols, const Pack& pack) {
  const Index end = cols % kGroupColumns >= 6 ? cols : cols / 4 * 4;
  for (Index j = first; j < end; j += 4) pack(j + 4 < end ? j : end - 4);
  return end;
}

// Each of these two packs the leading columns that suit it, and returns how many.
template <bool Weighted, class T>
Index pack_adjacent_columns(const T* from, const SlabSource& source, Index count,
                            const double* factor, double* slab) {
  const Index stride = source.view.row_stride;
  const Index cols = source.view.cols / kLanes * kLanes;
  constexpr Index kChunkRows = 16;
  for (Index first = 0; first < count; first += kChunkRows) {
    const Index last = first + kChunkRows < count ? first + kChunkRows : count;
    for (Index j = 0; j < cols; j += kLanes) {
      const RowWriter<Vec, Weighted> writer(source, j, factor, slab);
      for (Index i = first; i < last; ++i) writer.put(i, widen(from + (i * stride) + j));
    }
  }
  const Index end = for_each_four(cols, source.view.cols, [=](Index j) {
    const RowWriter<Quad, Weighted> writer(source, j, factor, slab);
    LINREGC_UNROLLED
    for (Index i = 0; i < count; ++i) {
      const T* x = from + (i * stride) + j;
      writer.put(i, Quad{x[0], x[1], x[2], x[3]});
    }
  });
  return end > cols ? end : cols;
}

template <bool Weighted, class Column>
Index pack_adjacent_rows(const Column& column, const SlabSource& source, Index count,
                         const double* factor, double* slab) {
#ifdef LINREGC_VEC_IS_M512
  const Index done = count % 8 == 0 ? source.view.cols / 8 * 8 : 0;
  for (Index j = 0; j < done; j += 8) {
    const RowWriter<Vec, Weighted> writer(source, j, factor, slab);
    const decltype(column(0)) starts[8] = {column(j),     column(j + 1), column(j + 2),
                                           column(j + 3), column(j + 4), column(j + 5),
                                           column(j + 6), column(j + 7)};
    for (Index i = 0; i < count; i += 8) {
      Vec rows[8];
      load_square([&](int c) { return starts[c] + i; }, rows);
      LINREGC_UNROLLED
      for (int r = 0; r < 8; ++r) writer.put(i + r, rows[r]);
    }
  }
#else
  const Index done = 0;
#endif
  return for_each_four(done, source.view.cols, [=](Index j) {
    const RowWriter<Quad, Weighted> writer(source, j, factor, slab);
    const decltype(column(0)) starts[4] = {column(j), column(j + 1), column(j + 2), column(j + 3)};
    LINREGC_UNROLLED
    for (Index i = 0; i < count; i += 2) {
      Quad row;
      Quad next;
      load_pair([&](int c) { return starts[c] + i; }, row, next);
      writer.put(i, row);
      writer.put(i + 1, next);
    }
  });
}

// `column(j)` gives the first of a column's rows, which lie `stride` apart.
template <bool Weighted, class Column>
void pack_columns(const Column& column, Index stride, bool are_adjacent, const SlabSource& source,
                  Index count, const double* factor, double* slab) {
  Index j = 0;
  if (source.first % kGroupColumns == 0 && are_adjacent) {
    j = pack_adjacent_columns<Weighted>(column(0), source, count, factor, slab);
  } else if (source.first % kGroupColumns == 0 && stride == 1 && count % 2 == 0) {
    j = pack_adjacent_rows<Weighted>(column, source, count, factor, slab);
  }
  for (; j < source.view.cols; ++j) {
    const RowWriter<double, Weighted> writer(source, j, factor, slab);
    const auto* from = column(j);
    LINREGC_UNROLLED
    for (Index i = 0; i < count; ++i) writer.put(i, from[i * stride]);
  }
}

template <bool Weighted, class T>
void pack_from(const SlabSource& source, Index row, Index count, const double* factor,
               double* slab) {
  const MatrixView& view = source.view;
  const T* from = static_cast<const T*>(view.data) + (row * view.row_stride);
  pack_columns<Weighted>([from, step = view.col_stride](Index j) { return from + (j * step); },
                         view.row_stride, view.col_stride == 1, source, count, factor, slab);
}

void pack(const SlabSource& source, Index row, Index count, const double* factor, double* slab) {
  if (source.columns != nullptr) {
    const auto column = [&](Index j) { return source.columns[j] + row; };
    if (factor == nullptr) {
      pack_columns<false>(column, 1, false, source, count, factor, slab);
    } else {
      pack_columns<true>(column, 1, false, source, count, factor, slab);
    }
    return;
  }
  const bool is_float64 = source.view.dtype == Dtype::float64;
  auto* chosen = is_float64 ? pack_from<false, double> : pack_from<false, float>;
  if (factor != nullptr) chosen = is_float64 ? pack_from<true, double> : pack_from<true, float>;
  chosen(source, row, count, factor, slab);
}

// Columns i to i + Height, against `Width` vectors of them from j on.
template <int Height, int Width>
void tile(const double* slab, Index count, const Strip& sums, Index i, Index j,
          const Addresses& ahead) {
  const double* left = slab + place_of(i);
  const double* right[Width];
  double* const out = sums.hi + place_in(sums, i, j);
  const Index stride = sums.stride;
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) right[v] = slab + place_of(j + (v * kLanes));
  if (stride > kMaxCachedStride) {
    for (Index r = 0; r < Height; ++r) {
      LINREGC_UNROLLED
      for (Index at = 0; at < Width * kLanes; at += 8)
        prefetch(bit_cast<std::uintptr_t>(out + (r * stride) + at));
    }
  }
  add_outer_products<Height, kGroupColumns>(left, right, count, out, stride, ahead);
}

template <int Height = kTileHeight>
auto* tile_for(Index height, Index width) {
  if constexpr (Height > 2) {
    if (height <= Height - 2) return tile_for<Height - 2>(height, width);
  }
  if (width == 1) return tile<Height, 1>;
  return width == 2 ? tile<Height, 2> : tile<Height, kTileWidth>;
}

// Calls visit(i, height, j, width) to cover the strip. A run of right-hand columns stays in the
// cache while the others pass it: one tile's worth in L1 or, if the sums are too many for L2 and
// are best read along their rows, `run` columns in L2.
template <class Visit>
void for_each_tile(const Strip& sums, Index run, const Visit& visit) {
  const auto cover = [&](Index i, Index from, Index to) {
    const Index end = i + kTileHeight < sums.last ? i + kTileHeight : sums.last;
    for (Index j = from; j < to && j < end; j += kTileWidth * kLanes) {
      const Index width = ((end < to ? end : to) - j + kLanes - 1) / kLanes;
      visit(i, end - i, j, width < kTileWidth ? width : kTileWidth);
    }
  };
  const Index leading = sums.leading < sums.last ? sums.leading : sums.last;
  for (Index j = 0; j < leading; j += run) {
    for (Index i = j > sums.first ? j / kTileHeight * kTileHeight : sums.first; i < sums.last;
         i += kTileHeight)
      cover(i, j, j + run < leading ? j + run : leading);
  }
  for (Index i = leading > sums.first ? leading : sums.first; i < sums.last; i += kTileHeight)
    cover(i, i, sums.last);
}

void add_products(const Slabs& slabs, const Strip& sums, const Addresses& ahead) {
  const auto add_tile = [&](Index i, Index height, Index j, Index width, Addresses prefetches) {
    const double* slab = slabs.first;
    for (Index left = slabs.rows; left > 0; left -= kSlabRows, slab += slabs.step) {
      tile_for(height, width)(slab, left < kSlabRows ? left : kSlabRows, sums, i, j, prefetches);
      prefetches.count = 0;
    }
  };
  if (sums.last <= kLanes) {  // planning one tile would take a good part of its time
    add_tile(0, sums.last, 0, 1, ahead);
    return;
  }
  constexpr Index kDoublesInL2 = 49'152;
  constexpr Index kTile = kTileWidth * kLanes;
  const Index run =
      sums.stride > kMaxCachedStride || sums.leading < sums.last / 2
          ? kDoublesInL2 / (slabs.rows > kSlabRows ? slabs.rows : kSlabRows) / kTile * kTile
          : kTile;
  // Each tile prefetches in proportion to its time, so that memory is never idle.
  const auto time_of = [](Index height, Index width) {
    return height * width > 8 ? height * width : 8;
  };
  Index time = 0;
  if (ahead.count > 0) {
    for_each_tile(sums, run,
                  [&](Index, Index height, Index, Index width) { time += time_of(height, width); });
  }
  // The addresses for each unit of time, in fixed point.
  constexpr int kFractionBits = 16;
  const Index rate = time == 0 ? 0 : (ahead.count << kFractionBits) / time;
  time = 0;
  for_each_tile(sums, run, [&](Index i, Index height, Index j, Index width) {
    const Index first = (time * rate) >> kFractionBits;
    time += time_of(height, width);
    add_tile(i, height, j, width,
             {ahead.base, ahead.offsets + first, ((time * rate) >> kFractionBits) - first});
  });
}

void carry(double* recent, Index count, DD* sums) {
  for (Index j = 0; j < count; ++j) {
    sums[j] += DD{recent[j], -0.0};
    recent[j] = 0;
  }
}

constexpr SlabKernels kTable{kMinColumns, pack, add_products, carry};

}  // namespace

template <>
const SlabKernels& table_for<SlabKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
