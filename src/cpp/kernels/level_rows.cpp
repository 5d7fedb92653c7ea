#include "kernels/level_rows.hpp"

#include "kernels/simd.hpp"

namespace linregc::kernels {
namespace {

// The slab's row i has this column at the result + i * kGroupColumns.
LINREGC_INLINE Index place_of(Index col) {
  return (col / kGroupColumns * kGroupStride) + (col % kGroupColumns);
}

LINREGC_INLINE void prefetch_rows(const LevelTable& table, Index rows) {
  for (Index i = 0; i < rows; ++i) {
    const double* row = table.table + ((table.level[i] - table.first_level) * table.width);
    for (Index col = 0; col < table.width; col += kGroupColumns)
      prefetch(bit_cast<std::uintptr_t>(row + col));
  }
}

// A run of one level is summed in a register, since each sum in memory would wait for the last.
void add(const double* slab, Index rows, const double* weights, const LevelTable& sums,
         double* squares) {
  const std::int32_t* const level = sums.level;
  const Index first_level = sums.first_level;
  const Index width = sums.width;
  prefetch_rows(sums, rows);
  for (Index col = 0; col < width; col += kLanes) {
    const double* values = slab + place_of(col);
    double* const table = sums.table + col;
    Vec all_squares{};
    Vec run{};
    for (Index i = 0; i < rows; ++i) {
      const Vec value = load(values + (i * kGroupColumns));
      const Vec weighted = value * weights[i];
      all_squares += weighted * value;
      run += weighted;
      if (i + 1 < rows && level[i + 1] == level[i]) continue;
      double* sum = table + ((level[i] - first_level) * width);
      store(sum, load(sum) + run);
      run = Vec{};
    }
    store(squares + col, load(squares + col) + all_squares);
  }
}

void subtract(double* slab, Index rows, const LevelTable& effects) {
  const Index width = effects.width;
  prefetch_rows(effects, rows);
  for (Index i = 0; i < rows; ++i) {
    const double* effect = effects.table + ((effects.level[i] - effects.first_level) * width);
    for (Index col = 0; col < width; col += kLanes) {
      double* value = slab + place_of(col) + (i * kGroupColumns);
      store(value, load(value) - load(effect + col));
    }
  }
}

constexpr LevelRowKernels kTable{add, subtract};

}  // namespace

template <>
const LevelRowKernels& table_for<LevelRowKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
