// Products with a block of sparse rows.
#pragma once

#include <cstdint>

#include "kernels/panel.hpp"

namespace linregc::kernels {

// Row i has the entries from starts[i] up to starts[i + 1], in ascending order of their columns.
// starts[0] is 0.
struct SparseBlock {
  Index rows;
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
  // The caller may be writing to `columns`, so each is held to this before it is used as an index.
  std::uint32_t last_column;
};

// Side by side, so that an entry needs one cache line and not two.
struct CoefAndSum {
  double coef;
  double sum;
};

// The products of sparse columns, packed as in a SymmetricMatrix. No row has two of the columns
// past the `leading` ones.
struct PairTable {
  DD* triangle;
  // A row of ones adds to these instead, which lie alike but fit in the cache. They carry to the
  // triangle as they wrap around.
  std::uint16_t* counts;
  Index leading;
  bool has_trailing;  // if not, those columns are passed over
};

struct SparseKernels {
  // In float64: out[i] += row i . coef.
  void (*multiply)(const SparseBlock& block, const double* coef, double* out);
  // The same, and then each entry's column gets value * weights[i] * out[i] added to its sum. A row
  // of weight 0 is passed over.
  void (*multiply_both_ways)(const SparseBlock& block, const double* weights, CoefAndSum* columns,
                             double* out);
  // sums[column] += value * in[i]
  void (*add_transposed)(const SparseBlock& block, const double* in, double* sums);
  // The same two products with `width` numbers side by side, a multiple of 8, for each row and for
  // each column. The first overwrites `out`.
  void (*multiply_rows)(const SparseBlock& block, const double* coef, Index width, double* out);
  void (*add_transposed_rows)(const SparseBlock& block, const double* in, Index width,
                              double* sums);

  // In double-double: out[i] += row i . coef; and sums[column] += value * multipliers[i].
  void (*multiply_exactly)(const SparseBlock& block, const DD* coef, Columns out);
  void (*add_transposed_exactly)(const SparseBlock& block, Columns multipliers, DD* sums);

  // For each entry, adds its value times its row of the panel's first `cols` columns to the sums of
  // its own column: `width` high parts and then as many low ones. `width` is a multiple of 8, and
  // `work` has room for twice as many numbers for each row of a group, and is zero past `cols`.
  void (*add_panel_products)(const SparseBlock& block, Columns panel, Index cols, Index width,
                             double* work, double* sums);
  // Adds each row's products with itself, times its weight if there are any.
  void (*add_pairs)(const SparseBlock& block, const double* weights, const PairTable& table);
};

}  // namespace linregc::kernels
