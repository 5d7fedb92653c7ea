#include "kernels/screen.hpp"

#if !defined(LINREGC_PLAIN_VECTORS) && defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace linregc::kernels {
namespace {

constexpr int kPerTile = kTileRows / kLanesI;
// How far ahead a scan fetches, to hide the latency of memory.
constexpr std::uintptr_t kPrefetchBytes = 2048;

// Lane by lane, the dot product of two pairs.
VecI multiply_pairs(VecI a, VecI b) {
#ifdef LINREGC_VEC_IS_M256
  return bit_cast<VecI>(_mm256_madd_epi16(bit_cast<__m256i>(a), bit_cast<__m256i>(b)));
#elif defined(LINREGC_VEC_IS_M512)
  return bit_cast<VecI>(_mm512_madd_epi16(bit_cast<__m512i>(a), bit_cast<__m512i>(b)));
#elif !defined(LINREGC_PLAIN_VECTORS) && defined(__SSE2__) && LINREGC_VECTOR_BYTES == 16
  return bit_cast<VecI>(_mm_madd_epi16(bit_cast<__m128i>(a), bit_cast<__m128i>(b)));
#else
  const auto low_half = [](VecI v) { return ((v & 0xffff) ^ 0x8000) - 0x8000; };
  return (low_half(a) * low_half(b)) + ((a >> 16) * (b >> 16));
#endif
}

// With `Vnni`, in one instruction. The earliest CPUs with AVX-512 lack it.
template <bool Vnni>
LINREGC_INLINE VecI add_pairs(VecI sum, VecI a, VecI b) {
#ifdef LINREGC_VEC_IS_M512
  if constexpr (Vnni) {
    // NOLINTNEXTLINE(portability-no-assembler): the intrinsic needs VNNI for the whole file
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
#endif
  return sum + multiply_pairs(a, b);
}

// Adding this rounds a number to a whole one, and leaves that in the low bits.
constexpr double kRounder = 0x1.8p52;

// What brings a vector with this sum of squares to kScreenNorm. Outside these sizes the products of
// a float64 score could overflow or underflow, which the screen would not imitate.
constexpr double kMinSquares = 1e-200;
constexpr double kMaxSquares = 1e200;
double normaliser(double squares) {
  return squares > kMinSquares && squares < kMaxSquares ? kScreenNorm / square_root(squares) : 0;
}
Vec normaliser(Vec squares) {
  return select((squares > kMinSquares) & (squares < kMaxSquares),
                kScreenNorm / square_root(squares), Vec{});
}

Mask rounded(Vec x, Vec factor) {
  return bit_cast<Mask>(select(factor == Vec{}, Vec{}, x * factor) + kRounder) & 0xffff;
}

bool make_tiles(const double* panel, Index count, Index pairs, const double* signs, Pair* out,
                const Lookahead::Run& next) {
  Index fetched = 0;
  const auto fetch_line = [&] {
    if (fetched < next.bytes) prefetch(next.first + fetched);
    fetched += 64;
  };
  constexpr int kVectors = kTileRows / kLanes;
  Mask nonfinite{};
  for (Index row = 0; row < count; row += kTileRows, out += pairs * kTileRows) {
    Vec factors[kVectors] = {};
    for (Index j = 0; j < 2 * pairs; ++j) {
      fetch_line();
      for (int v = 0; v < kVectors; ++v) {
        const Vec x = load(panel + (j * kColumnStride) + row + (v * kLanes));
        factors[v] = mul_add(x, x, factors[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      nonfinite |= factors[v] * 0.0 != Vec{};
      factors[v] = normaliser(factors[v]) * load(signs + row + (v * kLanes));
    }
    for (Index p = 0; p < pairs; ++p) {
      fetch_line();
      fetch_line();
      std::int64_t packed[kTileRows];
      for (int v = 0; v < kVectors; ++v) {
        const double* from = panel + (2 * p * kColumnStride) + row + (v * kLanes);
        store(packed + (v * kLanes), rounded(load(from), factors[v]) |
                                         (rounded(load(from + kColumnStride), factors[v]) << 16));
      }
      for (int i = 0; i < kTileRows; ++i) out[(p * kTileRows) + i] = static_cast<Pair>(packed[i]);
    }
  }
  return lane_bits(nonfinite) == 0;
}

void make_weights(const double* w, const double* scale, Index size, Pair* out) {
  Vec squares{};
  for (Index j = 0; j < size; j += kLanes) {
    const Vec x = load(w + j) * load(scale + j);
    squares += x * x;
  }
  const Vec factor = splat(normaliser(sum_lanes(squares)));
  for (Index j = 0; j < size; j += kLanes) {
    const Mask halves = rounded(load(w + j) * load(scale + j), factor);
    for (int i = 0; i < kLanes; i += 2)
      out[(j + i) / 2] = static_cast<Pair>(halves[i] | (halves[i + 1] << 16));
  }
}

// The scores of the rows in `Vectors` vectors from a tile on, for `Count` sets of weights.
template <bool Vnni, int Count, int Vectors>
LINREGC_INLINE void score(const Tiles& tiles, Index tile, const Pair* const* weights,
                          VecI (&sums)[Count][Vectors], std::uintptr_t prefetch_distance) {
  const Index size = tiles.pairs * kTileRows;
  const Pair* rows = tiles.data + (tile * size);
  LINREGC_UNROLLED
  for (int c = 0; c < Count; ++c) {
    LINREGC_UNROLLED
    for (int v = 0; v < Vectors; ++v) sums[c][v] = VecI{};
  }
  for (Index p = 0; p < tiles.pairs; ++p, rows += kTileRows) {
    if (prefetch_distance != 0) prefetch(bit_cast<std::uintptr_t>(rows) + prefetch_distance);
    VecI x[Vectors];
    LINREGC_UNROLLED
    for (int v = 0; v < Vectors; ++v)
      x[v] = load<VecI>(rows + (v / kPerTile * size) + (v % kPerTile * kLanesI));
    LINREGC_UNROLLED
    for (int c = 0; c < Count; ++c) {
      const VecI w = VecI{} + weights[c][p];
      LINREGC_UNROLLED
      for (int v = 0; v < Vectors; ++v) sums[c][v] = add_pairs<Vnni>(sums[c][v], x[v], w);
    }
  }
}

Suspects scan(const Tiles& tiles, Index first, Index last, const Pair* weights) {
  for (Index tile = first; tile < last; ++tile) {
    VecI sums[1][kPerTile];
    score<false>(tiles, tile, &weights, sums, kPrefetchBytes);
    Suspects found{tile, 0, 0};
    for (int v = 0; v < kPerTile; ++v)
      found.maybe |= lane_bits(sums[0][v] <= tiles.doubt) << (v * kLanesI);
    if (found.maybe == 0) continue;
    for (int v = 0; v < kPerTile; ++v)
      found.surely |= lane_bits(sums[0][v] < -tiles.doubt) << (v * kLanesI);
    // The caller will wait for a row, and the tiles that follow can arrive meanwhile.
    const std::uintptr_t next =
        bit_cast<std::uintptr_t>(tiles.data + ((tile + 1) * tiles.pairs * kTileRows)) +
        kPrefetchBytes;
    for (Index line = 0; line < tiles.pairs / 2; ++line) prefetch(next + (64 * line));
    return found;
  }
  return {last, 0, 0};
}

// A bit for each of a tile's scores that may have either sign.
LINREGC_INLINE unsigned rows_in_doubt(const VecI* sums, std::int32_t doubt) {
  unsigned rows = 0;
  LINREGC_UNROLLED
  for (int v = 0; v < kPerTile; ++v)
    rows |= lane_bits((sums[v] <= doubt) & (sums[v] >= -doubt)) << (v * kLanesI);
  return rows;
}

// Goes `Step` tiles at a time.
template <bool Vnni, int Count, int Step>
Doubts* count_for(const Tiles& tiles, Index first, Index last, const Pair* const* weights,
                  Index* wrong, Doubts* doubts, Doubts at) {
  const std::int32_t doubt = tiles.doubt;
  VecI counts[Count];
  LINREGC_UNROLLED
  for (int c = 0; c < Count; ++c) counts[c] = VecI{};
  for (; first + Step <= last; first += Step) {
    VecI sums[Count][Step * kPerTile];
    score<Vnni>(tiles, first, weights, sums, 0);
    LINREGC_UNROLLED
    for (int c = 0; c < Count; ++c) {
      LINREGC_UNROLLED
      for (int v = 0; v < Step * kPerTile; ++v) counts[c] -= sums[c][v] < -doubt;
    }
    if (doubts == nullptr) continue;
    LINREGC_UNROLLED
    for (int t = 0; t < Step; ++t, ++at.tile) {
      LINREGC_UNROLLED
      for (int c = 0; c < Count; ++c) {
        const unsigned rows = rows_in_doubt(&sums[c][t * kPerTile], doubt);
        *doubts = {static_cast<std::uint16_t>(rows), at.tile, at.weights + c};
        doubts += rows != 0 ? 1 : 0;
      }
    }
  }
  LINREGC_UNROLLED
  for (int c = 0; c < Count; ++c) {
    std::int32_t lanes[kLanesI];
    store(lanes, counts[c]);
    std::int32_t total = 0;
    for (const std::int32_t lane : lanes) total += lane;
    wrong[c] += total;
  }
  if constexpr (Step > 1) {
    if (first < last)
      return count_for<Vnni, Count, 1>(tiles, first, last, weights, wrong, doubts, at);
  }
  return doubts;
}

template <bool Vnni>
Doubts* count_wrong(const Tiles& tiles, Index first, Index last, const Pair* const* weights,
                    Index count, Index* wrong, Doubts* doubts) {
  // As many sums as the registers hold.
  constexpr int kAtOnce = kPerTile > 2 ? 2 : 4;
  constexpr int kStep = kPerTile == 1 ? 4 : 1;
  std::uint32_t c = 0;
  for (; c + kAtOnce <= count; c += kAtOnce)
    doubts = count_for<Vnni, kAtOnce, kStep>(tiles, first, last, weights + c, wrong + c, doubts,
                                             {0, 0, c});
  for (; c < count; ++c)
    doubts =
        count_for<Vnni, 1, kStep>(tiles, first, last, weights + c, wrong + c, doubts, {0, 0, c});
  return doubts;
}

template <bool Vnni>
constexpr ScreenKernels kTable{make_tiles, make_weights, scan, count_wrong<Vnni>};

}  // namespace

template <>
const ScreenKernels& table_for<ScreenKernels, Isa::LINREGC_ISA>() {
#if defined(LINREGC_VEC_IS_M512) && !defined(_MSC_VER)
  if (__builtin_cpu_supports("avx512vnni")) return kTable<true>;
#endif
  return kTable<false>;
}

}  // namespace linregc::kernels
