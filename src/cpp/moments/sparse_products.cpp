// A factor's products with the dense columns are sums by level, and those of two factors are
// counts.
#include "moments/sparse_products.hpp"

#include "data/split_reader.hpp"

namespace linregc {
namespace {

// One part's sums: dense by dense, sparse by dense, and sparse by sparse.
struct PartSums {
  std::vector<double> dense;
  std::vector<double> mixed;
  std::vector<DD> pairs;
  Index rows = 0;
};

}  // namespace

CrossProducts sparse_products(const Dataset& data, const Scaling& scaling, Job& job,
                              const std::function<WeightHook()>& make_hook) {
  require_memory(5 * sizeof(DD) * square(real(data.columns() + 1)),
                 "the cross products of the columns");
  const Split split(data, scaling);
  const auto& sparse_kernels = kernels::active<kernels::SparseKernels>();
  const Index cols = split.panel_columns();
  const Index width = round_up(cols, 8);
  const Index slots = length(split.sparse_columns);
  const Index pair_count = slots * (slots + 1) / 2;
  // Each part has all the sums to clear and to add, which must cost less than its rows do.
  const RowParts parts(data.rows(),
                       std::max<Index>(2, 500'000 / (pair_count + (width * (slots + cols)))));
  std::vector<PartSums> done(parts.count());
  job.expect_rows(data.rows());
  job.parallel_for(parts.count(), data.X.entries() * real(10 + cols), [&](Index part) {
    PartSums& sums =
        done[part] = {std::vector<double>(2 * cols * width), {}, std::vector<DD>(pair_count)};
    const kernels::Strip strip{0, cols, width, sums.dense.data(), &sums.dense[cols * width]};
    // A vector that is stored across two cache lines is slow to load again.
    const Index aligned_size = 2 * width * (kernels::kRowGroup + slots);
    const LargeBuffer aligned(real(aligned_size) * sizeof(double),
                              "the cross products of the columns");
    auto* work = static_cast<double*>(aligned.data());
    double* mixed = work + (2 * width * kernels::kRowGroup);
    std::fill_n(work, aligned_size, 0.0);
    std::vector<std::uint16_t> counts(pair_count);
    SplitReader reader(split, make_hook ? make_hook() : WeightHook());
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read(row, count);
      const kernels::Block& block = reader.panel.both_sides();
      kernels::active<kernels::ProductKernels>().add_exact_products(block, strip);
      sparse_kernels.add_panel_products(reader.sparse, block.left, cols, width, work, mixed);
      sparse_kernels.add_pairs(reader.sparse, reader.panel.weight_rest(), sums.pairs.data(),
                               counts.data());
    });
    sums.mixed.assign(mixed, work + aligned_size);
    for (Index k = 0; k < pair_count; ++k) sums.pairs[k] += DD{real(counts[k])};
    sums.rows = reader.panel.rows_of_positive_weight();
  });

  CrossProducts products{SymmetricMatrix(data.columns() + 1, data.X.cols() + 1)};
  SymmetricMatrix& total = products.sums;
  for (const PartSums& sums : done) {
    products.rows += sums.rows;
    for (Index i = 0; i < cols; ++i) {
      for (Index j = 0; j <= i; ++j) {
        if (j < i && split.place_of(j) >= total.leading()) continue;
        total(split.place_of(i), split.place_of(j)) +=
            DD{sums.dense[(i * width) + j], sums.dense[((cols + i) * width) + j]};
      }
    }
  }
  job.for_each_row(slots, 4 * real(pair_count * parts.count()), [&](Index a) {
    const Index place = 1 + split.sparse_columns[a];
    DD* row = total[place] + 1;
    for (const PartSums& sums : done) {
      const double* mixed = &sums.mixed[2 * a * width];
      for (Index j = 0; j < cols; ++j)
        total(place, split.place_of(j)) += DD{mixed[j], mixed[width + j]};
      const DD* pairs = &sums.pairs[a * (a + 1) / 2];
      for (Index b = 0; b <= a; ++b) row[split.sparse_columns[b]] += pairs[b];
    }
  });
  return products;
}

}  // namespace linregc
