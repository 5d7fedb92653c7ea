#include "kernels/products.hpp"

#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

constexpr Index kColumnsInL2 = 96;
constexpr Index kRowsForEachPrefetch = kLanes < 4 ? kLanes : 4;

// Divides a Lookahead equally among the tiles. Each gets a cursor: an address to prefetch, and how
// far to move it at each step.
class Prefetcher {
 public:
  struct Cursor {
    std::uintptr_t address;
    std::uintptr_t stride;

    // Call once for each vector of rows.
    void step() {
      LINREGC_UNROLLED
      for (Index row = 0; row < kLanes; row += kRowsForEachPrefetch) {
        prefetch(address);
        address += stride;
      }
    }
  };

  Prefetcher(const Lookahead& next, Index tiles, Index count)
      : next_(next), steps_(count / kRowsForEachPrefetch) {
    Index bytes = 0;
    Index spans = 0;
    for (const Lookahead::Run& run : next.runs) {
      bytes += run.bytes * run.spans;
      spans += run.spans;
    }
    if (bytes == 0) return;
    // A tile serves one span, so each span's last tile may have time to spare.
    const Index busy = 2 * tiles > spans + 2 ? tiles - (spans / 2) : 1;
    const Index needed = (bytes + (busy * steps_) - 1) / (busy * steps_);
    constexpr Index kCacheLine = 64;  // a longer stride would skip lines
    stride_ = needed < kCacheLine ? needed : kCacheLine;
  }

  Cursor take(const double* idle) {
    while (run_ < Lookahead::kRuns && span_ >= next_.runs[run_].spans) {
      ++run_;
      span_ = 0;
    }
    if (run_ == Lookahead::kRuns) return {bit_cast<std::uintptr_t>(idle), 0};
    const Lookahead::Run& run = next_.runs[run_];
    const Cursor cursor{run.first + (span_ * run.step) + offset_,
                        static_cast<std::uintptr_t>(stride_)};
    offset_ += stride_ * steps_;
    if (offset_ >= run.bytes) {
      ++span_;
      offset_ = 0;
    }
    return cursor;
  }

 private:
  const Lookahead& next_;
  Index steps_;
  Index stride_ = 1;
  int run_ = 0;
  Index span_ = 0;
  Index offset_ = 0;
};

// Calls tile(i, rows, j, cursor) to cover the strip with tiles of up to Height rows by 4 columns.
// The 4 columns stay in the L1 cache while a group of the others passes them from L2.
template <int Height, class Tile>
void for_each_tile(const Block& block, const Strip& sums, const Tile& tile) {
  const Index rows = sums.last - sums.first;
  const Index middle = (sums.last + sums.first + 3 + Height) / 2;
  const Index width = middle - 4 < sums.leading ? middle : sums.leading + 4;
  Prefetcher prefetcher(block.next, 1 + (rows * width / (Index{4} * Height)), block.count);
  for (Index top = sums.first; top < sums.last; top += kColumnsInL2) {
    const Index end = top + kColumnsInL2 < sums.last ? top + kColumnsInL2 : sums.last;
    for (Index j = 0; j < end; j += 4) {
      if (j >= sums.leading && j < top) j = top;
      const Index last = j >= sums.leading && j + 4 < end ? j + 4 : end;
      for (Index i = j > top ? j : top; i < last; i += Height) {
        tile(i, last - i < Height ? last - i : Height, j, prefetcher.take(block.right.hi));
      }
    }
  }
}

LINREGC_INLINE void add_to(const Strip& sums, Index i, Index j, Twofold<Quad> more) {
  const Index at = place_in(sums, i, j);
  const Twofold<Quad> sum =
      Twofold<Quad>{load<Quad>(sums.hi + at), load<Quad>(sums.lo + at)} + more;
  store(sums.hi + at, sum.hi);
  store(sums.lo + at, sum.lo);
}

template <int Height>
void tile(const Block& block, const Strip& sums, Index i, Index j, Prefetcher::Cursor ahead) {
  const double* left = block.left.hi + (i * kColumnStride);
  const double* right = block.right.hi + (j * kColumnStride);
  Vec lanes[Height][4];
  LINREGC_UNROLLED
  for (int r = 0; r < Height; ++r) {
    lanes[r][0] = lanes[r][1] = lanes[r][2] = lanes[r][3] = Vec{};
    prefetch(bit_cast<std::uintptr_t>(sums.hi + place_in(sums, i + r, j)));
    prefetch(bit_cast<std::uintptr_t>(sums.lo + place_in(sums, i + r, j)));
  }
  for (const double* end = left + block.count; left < end; left += kRowGroup, right += kRowGroup) {
    LINREGC_UNROLLED
    for (Index at = 0; at < kRowGroup; at += kLanes) {
      ahead.step();
      Vec a[Height];
      LINREGC_UNROLLED
      for (int r = 0; r < Height; ++r) a[r] = load(left + (r * kColumnStride) + at);
      LINREGC_UNROLLED
      for (int c = 0; c < 4; ++c) {
        const Vec b = load(right + (c * kColumnStride) + at);
        LINREGC_UNROLLED
        for (int r = 0; r < Height; ++r) lanes[r][c] = mul_add(a[r], b, lanes[r][c]);
      }
    }
  }
  LINREGC_UNROLLED
  for (int r = 0; r < Height; ++r) {
    add_to(sums, i + r, j, {sum_each(lanes[r][0], lanes[r][1], lanes[r][2], lanes[r][3]), -Quad{}});
  }
}

void add_products(const Block& block, const Strip& sums) {
  for_each_tile<3>(block, sums, [&](Index i, Index rows, Index j, Prefetcher::Cursor ahead) {
    if (rows == 3) {
      tile<3>(block, sums, i, j, ahead);
    } else if (rows == 2) {
      tile<2>(block, sums, i, j, ahead);
    } else {
      tile<1>(block, sums, i, j, ahead);
    }
  });
}

// One column, of at most this norm, against four of the block's right side.
template <bool LeftLow, bool RightLow>
Twofold<Quad> exact_tile(const Block& block, Columns left, double norm, Index j,
                         Prefetcher::Cursor ahead) {
  // No partial sum, in one lane or over all, exceeds the product of the norms (Cauchy-Schwarz).
  double anchors[4];
  Twofold<Vec> lanes[4];
  LINREGC_UNROLLED
  for (int c = 0; c < 4; ++c) {
    anchors[c] = kAnchorFactor * norm * block.norms[j + c];
    lanes[c] = {splat(anchors[c]), Vec{}};
  }
  const double* right = block.right.hi + (j * kColumnStride);
  const double* right_low = RightLow ? block.right.lo + (j * kColumnStride) : nullptr;
  for (Index at = 0; at < block.count; at += kLanes) {
    ahead.step();
    const Vec a = load(left.hi + at);
    LINREGC_UNROLLED
    for (int c = 0; c < 4; ++c) {
      const Vec b = load(right + (c * kColumnStride) + at);
      if constexpr (RightLow) {
        lanes[c].lo +=
            mul_add(a, load(right_low + (c * kColumnStride) + at), load(left.lo + at) * b);
      } else if constexpr (LeftLow) {
        lanes[c].lo += load(left.lo + at) * b;
      }
      add_anchored_product(lanes[c], a, b);
    }
  }
  // Less its anchor, each lane is a multiple of one small unit, so the lanes add up exactly.
  const Quad hi = sum_each(lanes[0].hi - anchors[0], lanes[1].hi - anchors[1],
                           lanes[2].hi - anchors[2], lanes[3].hi - anchors[3]);
  return exact_sum(hi, sum_each(lanes[0].lo, lanes[1].lo, lanes[2].lo, lanes[3].lo));
}

auto* exact_tile_for(Columns left, Columns right) {
  if (right.lo != nullptr) return exact_tile<true, true>;
  return left.lo != nullptr ? exact_tile<true, false> : exact_tile<false, false>;
}

void add_exact_products(const Block& block, const Strip& sums) {
  auto* const chosen = exact_tile_for(block.left, block.right);
  for_each_tile<1>(block, sums, [&](Index i, Index /*rows*/, Index j, Prefetcher::Cursor ahead) {
    const Index at = i * kColumnStride;
    const Columns left{block.left.hi + at, block.left.lo == nullptr ? nullptr : block.left.lo + at};
    add_to(sums, i, j, chosen(block, left, block.growth * block.norms[i], j, ahead));
  });
}

void add_exact_row(const Block& block, Columns column, double norm, const Strip& sums) {
  auto* const chosen = exact_tile_for(column, block.right);
  Prefetcher prefetcher(block.next, (sums.last + 3) / 4, block.count);
  for (Index j = 0; j < sums.last; j += 4)
    add_to(sums, sums.first, j, chosen(block, column, norm, j, prefetcher.take(column.hi)));
}

double dot(const double* a, const double* b, Index size) {
  Vec lanes[4] = {Vec{}, Vec{}, Vec{}, Vec{}};
  Index i = 0;
  for (; i + (4 * kLanes) <= size; i += 4 * kLanes) {
    for (int c = 0; c < 4; ++c) {
      lanes[c] = mul_add(load(a + i + (c * kLanes)), load(b + i + (c * kLanes)), lanes[c]);
    }
  }
  for (; i + kLanes <= size; i += kLanes) lanes[0] = mul_add(load(a + i), load(b + i), lanes[0]);
  double sum = sum_lanes((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
  for (; i < size; ++i) sum = mul_add(a[i], b[i], sum);
  return sum;
}

// kLanes adjacent values, in an order of lanes that is the same for every call.
Twofold<Vec> load_apart(const DD* from) {
#ifdef LINREGC_VEC_IS_M256
  Vec halves[2];
  std::memcpy(&halves[0], from, sizeof(Vec));
  std::memcpy(&halves[1], from + 2, sizeof(Vec));
  return {_mm256_unpacklo_pd(halves[0], halves[1]), _mm256_unpackhi_pd(halves[0], halves[1])};
#elif defined(LINREGC_VEC_IS_M512)
  const Vec first = _mm512_loadu_pd(from);
  const Vec second = _mm512_loadu_pd(from + 4);
  return {_mm512_maskz_unpacklo_pd(0xff, first, second),
          _mm512_maskz_unpackhi_pd(0xff, first, second)};
#else
  Twofold<Vec> v{};
  for (int i = 0; i < kLanes; ++i) {
    v.hi[i] = from[i].hi;
    v.lo[i] = from[i].lo;
  }
  return v;
#endif
}

DD exact_dot(const DD* a, const DD* b, Index size) {
  DD sum{};
  Index i = 0;
  if (size >= 2 * kLanes) {
    Twofold<Vec> lanes{};
    for (; i + kLanes <= size; i += kLanes)
      add_product(lanes, load_apart(a + i), load_apart(b + i));
    sum = linregc::sum_lanes(lanes);
  }
  for (; i < size; ++i) add_product(sum, a[i], b[i]);
  return exact_sum(sum.hi, sum.lo);
}

void add_multiple(double multiplier, const double* v, Index size, double* out) {
  for (Index j = 0; j < size; ++j) out[j] = mul_add(multiplier, v[j], out[j]);
}

void add_exact_multiple(DD multiplier, const DD* v, Index size, DD* out) {
  for (Index j = 0; j < size; ++j) out[j] += v[j] * multiplier;
}

constexpr ProductKernels kTable{add_products, add_exact_products, add_exact_row,     dot,
                                exact_dot,    add_multiple,       add_exact_multiple};

}  // namespace

template <>
const ProductKernels& table_for<ProductKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
