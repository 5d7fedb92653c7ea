#include "kernels/float32.hpp"

#include "kernels/outer_products.hpp"

namespace linregc::kernels {
namespace {

// A tile sums so many rows in its registers, and their right-hand columns stay in the L1 cache.
constexpr Index kRun = 128;
constexpr Index kCacheLine = 64;
constexpr Index kTileColumns = kTileWidth * kLanesF;
// A run's tiles share the prefetching of the next run of both bands.
constexpr Index kLinesInRun = kRun * kBand * Index{sizeof(float)} / kCacheLine;
constexpr Index kTilesInBlock = kBlockEntries / (kTileHeight * kTileColumns);
constexpr Index kLinesForTile = ((2 * kLinesInRun) + kTilesInBlock - 1) / kTilesInBlock;

LINREGC_INLINE void store_narrowed(float* to, Vec v) {
#ifdef LINREGC_VEC_IS_M256
  _mm_storeu_ps(to, _mm256_cvtpd_ps(v));
#elif defined(LINREGC_VEC_IS_M512)
  _mm256_storeu_ps(to, _mm512_maskz_cvtpd_ps(0xff, v));
#else
  for (int i = 0; i < kLanes; ++i) to[i] = static_cast<float>(v[i]);
#endif
}

void narrow(const double* from, Index row_step, Index group_step, Index rows, float* band) {
  for (Index i = 0; i < rows; ++i, from += row_step) {
    LINREGC_UNROLLED
    for (Index group = 0; group < kBand / kGroupColumns; ++group, band += kGroupColumns) {
      LINREGC_UNROLLED
      for (Index j = 0; j < kGroupColumns; j += kLanes)
        store_narrowed(band + j, load(from + (group * group_step) + j));
    }
  }
}

template <int Width>
void tile(const float* left, const float* first, Index rows, float* out, const Addresses& ahead) {
  const float* right[Width];
  LINREGC_UNROLLED
  for (int v = 0; v < Width; ++v) right[v] = first + (v * kLanesF);
  add_outer_products<kTileHeight, kBand>(left, right, rows, out, kBand, ahead);
}

auto* tile_for(Index cols) {
  if (cols <= kLanesF) return tile<1>;
  return cols <= 2 * kLanesF ? tile<2> : tile<kTileWidth>;
}

void add_run(const float* left, const float* right, Index rows, Index cols, float* block,
             const std::uintptr_t* offsets) {
  Index tiles = 0;
  for (Index first = 0; first < cols; first += kTileColumns) {
    const Index last = first + kTileColumns < cols ? first + kTileColumns : cols;
    for (Index i = 0; i < (left == right ? last : kBand); i += kTileHeight, ++tiles) {
      const Index j = left == right && i > first ? i / kLanesF * kLanesF : first;
      const std::uintptr_t next = bit_cast<std::uintptr_t>(tiles % 2 == 0 ? left : right) +
                                  ((kLinesInRun + (tiles / 2 * kLinesForTile)) * kCacheLine);
      tile_for(last - j)(left + i, right + j, rows, block + (i * kBand) + j,
                         {next, offsets, kLinesForTile});
    }
  }
}

void add_products(const float* left, const float* right, Index rows, Index cols, float* block) {
  std::uintptr_t offsets[kLinesForTile];
  for (Index line = 0; line < kLinesForTile; ++line) offsets[line] = line * kCacheLine;
  for (Index row = 0; row < rows; row += kRun) {
    add_run(left + (row * kBand), right + (row * kBand), rows - row < kRun ? rows - row : kRun,
            cols, block, offsets);
  }
}

void carry(const float* block, double* sums) {
  for (Index at = 0; at < kBlockEntries; at += kLanes)
    store(sums + at, load(sums + at) + widen(block + at));
}

// Row i of the block gains U[k][i] times each earlier row k.
void add_earlier_rows(const float* U, Index i, float* block) {
  constexpr int kVectors = 6;  // enough to hide the latency, and they divide a band
  for (Index j = 0; j < kBand; j += kVectors * kLanesF) {
    VecF sums[kVectors] = {};
    for (Index k = 0; k < i; ++k) {
      const VecF multiplier = splat(U[(k * kBand) + i]);
      LINREGC_UNROLLED
      for (int v = 0; v < kVectors; ++v)
        sums[v] = mul_add(multiplier, load<VecF>(block + (k * kBand) + j + (v * kLanesF)), sums[v]);
    }
    LINREGC_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      float* to = block + (i * kBand) + j + (v * kLanesF);
      store(to, load<VecF>(to) + sums[v]);
    }
  }
}

void multiply_row(float* row, float multiplier) {
  for (Index j = 0; j < kBand; ++j) row[j] *= multiplier;
}

bool factor(float* block) {
  for (Index i = 0; i < kBand; ++i) {
    float* row = block + (i * kBand);
    add_earlier_rows(block, i, block);
    if (!(row[i] < 0)) return false;
    for (Index j = 0; j < i; ++j) row[j] = 0;
    multiply_row(row, -1 / ::sqrtf(-row[i]));
  }
  return true;
}

void substitute(const float* U, float* block) {
  for (Index i = 0; i < kBand; ++i) {
    add_earlier_rows(U, i, block);
    multiply_row(block + (i * kBand), -1 / U[(i * kBand) + i]);
  }
}

constexpr Float32Kernels kTable{narrow, add_products, carry, factor, substitute};

}  // namespace

template <>
const Float32Kernels& table_for<Float32Kernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
