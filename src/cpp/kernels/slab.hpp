// Float64 products of many columns, summed as outer products of rows.
//
// A slab holds a few rows as float64, in groups of eight columns: each row of a group is one cache
// line. It is small enough for the L1 cache, and its products need no sums across lanes.
#pragma once

#include <cstdint>

#include "kernels/products.hpp"

namespace linregc::kernels {

constexpr Index kSlabRows = 64;
constexpr Index kGroupColumns = 8;
// The distance between groups: not a power of two, so that they spread over cache sets.
constexpr Index kGroupStride = (kSlabRows + 1) * kGroupColumns;

// A strip of sums with longer rows than this does not stay in the L2 cache.
constexpr Index kMaxCachedStride = 256;

// What to pack: columns of a view, each as (value * scale - shift) * factor.
struct SlabSource {
  const MatrixView& view;
  Index first;  // the slab's column for the view's first
  const double* scale;
  const double* shift;
  // If given, each column's adjacent float64 rows are here, and the view gives only their number.
  const double* const* columns = nullptr;
};

// Addresses to prefetch while multiplying.
struct Addresses {
  std::uintptr_t base;
  const std::uintptr_t* offsets;
  Index count;
};

// `rows` rows, in as many slabs as they fill, `step` doubles apart.
struct Slabs {
  const double* first;
  Index rows;
  Index step;
};

struct SlabKernels {
  Index min_columns;  // of X, for slabs to be quicker than panels

  // Packs `count` rows from `row` on. `factor` has one for each, or is null; where it is 0 the
  // result is 0, whatever the view holds.
  void (*pack)(const SlabSource& source, Index row, Index count, const double* factor,
               double* slab);

  // sums.hi[i][j] += column i . column j, in plain float64. The strip starts at a whole group, and
  // has room for whole groups.
  void (*add_products)(const Slabs& slabs, const Strip& sums, const Addresses& ahead);

  // Adds each of `recent` to its sum, and clears it.
  void (*carry)(double* recent, Index count, DD* sums);
};

}  // namespace linregc::kernels
