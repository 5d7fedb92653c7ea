// Dot products of a panel's columns with each other, and of plain arrays.
#pragma once

#include <cstdint>

#include "kernels/panel.hpp"

namespace linregc::kernels {

// The memory that the next block will be packed from, as runs of equally spaced spans. Kernels
// prefetch it as they compute, so that reading the data and multiplying it overlap.
struct Lookahead {
  struct Run {
    std::uintptr_t first;
    Index bytes;  // in each span
    Index spans;
    Index step;  // from one span to the next
  };
  static constexpr int kRuns = 3;
  Run runs[kRuns];
};

// Rows `first` to `last` of a lower triangle of sums, row-major in double-double. Kernels work on
// four entries of a row at once: `stride` is a multiple of four, and entries above the diagonal
// mean nothing. A row past the `leading` columns, a multiple of eight, has its products with those,
// and then only with its own group of eight.
struct Strip {
  Index first;
  Index last;
  Index stride;
  double* hi;
  double* lo;
  Index leading = INT64_MAX;
};

// Where a strip holds the entry (i, j).
LINREGC_INLINE Index place_in(const Strip& strip, Index i, Index j) {
  return ((i - strip.first) * strip.stride) + (j < strip.leading ? j : strip.leading + (j & 7));
}

// One block of rows. The panels have three spare columns after the last.
struct Block {
  Index count;
  Columns left;
  Columns right;
  // For exact products: the norm of each column of `right`. Those of `left` are at most `growth`
  // times as large.
  const double* norms;
  double growth;
  Lookahead next;
};

struct ProductKernels {
  // sums[i][j] += left column i . right column j. The first multiplies in float64, with an error
  // of up to 3e-15 of the columns' norms multiplied; the second's is 1e-30 of that product.
  void (*add_products)(const Block& block, const Strip& sums);
  void (*add_exact_products)(const Block& block, const Strip& sums);

  // The same for one more column, of at most this norm, against the right side's first `sums.last`.
  void (*add_exact_row)(const Block& block, Columns column, double norm, const Strip& sums);

  double (*dot)(const double* a, const double* b, Index size);
  DD (*exact_dot)(const DD* a, const DD* b, Index size);
  // out += multiplier * v
  void (*add_multiple)(double multiplier, const double* v, Index size, double* out);
  void (*add_exact_multiple)(DD multiplier, const DD* v, Index size, DD* out);
};

}  // namespace linregc::kernels
