#include "kernels/sparse.hpp"

namespace linregc::kernels {
namespace {

LINREGC_INLINE Index column_of(const SparseBlock& block, Index at) {
  const auto column = static_cast<std::uint32_t>(block.columns[at]);
  return column < block.last_column ? column : block.last_column;
}

void multiply(const SparseBlock& given, const double* coef, double* out) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    double sum = out[i];
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at)
      sum += block.values[at] * coef[column_of(block, at)];
    out[i] = sum;
  }
}

void add_transposed(const SparseBlock& given, const double* by, double* sums) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    const double factor = by[i];
    if (factor == 0) continue;
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at) {
      double& sum = sums[column_of(block, at)];
      sum = mul_add(block.values[at], factor, sum);
    }
  }
}

void multiply_exactly(const SparseBlock& block, const DD* coef, Columns out) {
  for (Index i = 0; i < block.rows; ++i) {
    DD sum{out.hi[i], out.lo[i]};
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at)
      add_product(sum, DD{block.values[at], 0}, coef[column_of(block, at)]);
    sum = exact_sum(sum.hi, sum.lo);
    out.hi[i] = sum.hi;
    out.lo[i] = sum.lo;
  }
}

void add_transposed_exactly(const SparseBlock& block, Columns by, DD* sums) {
  for (Index i = 0; i < block.rows; ++i) {
    const DD factor{by.hi[i], by.lo[i]};
    for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at)
      sums[column_of(block, at)] += factor * DD{block.values[at], 0};
  }
}

void add_panel_products(const SparseBlock& given, Columns panel, Index cols, Index width,
                        double* work, double* sums) {
  const SparseBlock block = given;
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < block.rows; ++i)
      work[(2 * i * width) + j] = panel.hi[(j * kColumnStride) + i];
    for (Index i = 0; i < block.rows && panel.lo != nullptr; ++i)
      work[(((2 * i) + 1) * width) + j] = panel.lo[(j * kColumnStride) + i];
  }
  for (Index i = 0; i < block.rows; ++i, work += 2 * width) {
    for (Index at = block.starts[i], end = block.starts[i + 1]; at < end; ++at) {
      double* to = sums + (2 * width * column_of(block, at));
      const double value = block.values[at];
      for (Index j = 0; j < cols; j += kLanes) {
        Twofold<Vec> term{load(work + j), panel.lo == nullptr ? Vec{} : load(work + width + j)};
        if (value != 1) term = term * Twofold<Vec>{splat(value), Vec{}};
        const Twofold<Vec> sum = Twofold<Vec>{load(to + j), load(to + width + j)} + term;
        store(to + j, sum.hi);
        store(to + width + j, sum.lo);
      }
    }
  }
}

void add_pairs(const SparseBlock& given, const double* weights, DD* triangle) {
  const SparseBlock block = given;
  for (Index i = 0; i < block.rows; ++i) {
    const Index first = block.starts[i];
    const Index end = block.starts[i + 1];
    const double weight = weights == nullptr ? 1 : weights[i];
    bool ones = weight == 1;
    for (Index a = first; a < end; ++a) ones = ones && block.values[a] == 1;
    for (Index a = first; a < end; ++a) {
      const Index column = block.columns[a];
      DD* row = triangle + (column * (column + 1) / 2);
      const DD left = exact_product(weight, block.values[a]);
      for (Index b = first; b <= a; ++b) {
        DD& sum = row[block.columns[b]];
        if (ones) {
          const DD next = exact_sum(sum.hi, 1.0);
          sum = {next.hi, sum.lo + next.lo};
        } else {
          sum += left * DD{block.values[b], 0};
        }
      }
    }
  }
}

constexpr SparseKernels kTable{multiply,           add_transposed,
                               multiply_exactly,   add_transposed_exactly,
                               add_panel_products, add_pairs};

}  // namespace

template <>
const SparseKernels& table_for<SparseKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
