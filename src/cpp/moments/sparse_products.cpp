// A factor's products with the dense columns are sums by level, and those of two factors are
// counts.
#include "moments/sparse_products.hpp"

#include <numeric>

#include "data/split_reader.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// One row's product of a level with another sparse column, or with itself.
struct ListedPair {
  std::int32_t level;
  std::int32_t slot;
  DD product;
};

// The sizes of the sums. The sparse columns have slots, of which a large factor's are the last.
struct SumSizes {
  SumSizes(const Split& split, Index level_count)
      : cols(split.panel_columns()),
        width(round_up(cols, 8)),
        slots(length(split.sparse_columns)),
        others(slots - level_count),
        lists_levels(others > 0 && level_count > 0 &&
                     switches::level_pairs_in_table.is_exceeded_by(level_count * others)),
        pairs(SymmetricMatrix::entries(lists_levels ? others : slots, others)) {}

  Index cols;  // of the panel
  Index width;
  Index slots;
  Index others;       // the slots that are not levels
  bool lists_levels;  // since a table of their pairs with those would be large, and mostly 0
  Index pairs;
};

// One part's sums: dense by dense, sparse by dense, and sparse by sparse.
struct PartSums {
  std::vector<double> dense;
  LargeBuffer buffer;
  const double* mixed = nullptr;  // in the buffer
  std::vector<DD> pairs;
  std::vector<ListedPair> listed;
  Index rows = 0;
};

void list_level_pairs(const kernels::SparseBlock& block, const double* weights, Index others,
                      std::vector<ListedPair>& listed) {
  for (Index i = 0; i < block.rows; ++i) {
    const Index last = block.starts[i + 1] - 1;
    if (last < block.starts[i] || block.columns[last] < others) continue;
    const auto level = static_cast<std::int32_t>(block.columns[last] - others);
    const DD weighted = exact_product(weights == nullptr ? 1 : weights[i], block.values[last]);
    for (Index at = block.starts[i]; at <= last; ++at)
      listed.push_back({level, block.columns[at], weighted * DD{block.values[at]}});
  }
}

PartSums sum_part(const Split& split, const SumSizes& sizes, WeightHook hook, const RowParts& parts,
                  Index part, Job& job) {
  const auto& sparse_kernels = kernels::active<kernels::SparseKernels>();
  const Index cols = sizes.cols;
  const Index width = sizes.width;
  PartSums sums;
  sums.dense.resize(2 * cols * width);
  sums.pairs.resize(sizes.pairs);
  const kernels::Strip strip{0, cols, width, sums.dense.data(), &sums.dense[cols * width]};
  // A vector that is stored across two cache lines is slow to load again.
  const Index aligned_size = 2 * width * (kernels::kRowGroup + sizes.slots);
  sums.buffer =
      LargeBuffer(real(aligned_size) * sizeof(double), "the cross products of the columns");
  auto* work = static_cast<double*>(sums.buffer.data());
  double* mixed = work + (2 * width * kernels::kRowGroup);
  std::fill_n(work, aligned_size, 0.0);
  std::vector<std::uint16_t> counts(sizes.pairs);
  const kernels::PairTable table{sums.pairs.data(), counts.data(), sizes.others,
                                 !sizes.lists_levels};
  SplitReader reader(split, std::move(hook));
  parts.for_each_block(part, job, [&](Index row, Index count) {
    reader.read(row, count);
    const kernels::Block& block = reader.panel.both_sides();
    kernels::active<kernels::ProductKernels>().add_exact_products(block, strip);
    sparse_kernels.add_panel_products(reader.sparse, block.left, cols, width, work, mixed);
    sparse_kernels.add_pairs(reader.sparse, reader.panel.weight_rest(), table);
    if (sizes.lists_levels)
      list_level_pairs(reader.sparse, reader.panel.weight_rest(), sizes.others, sums.listed);
  });
  sums.mixed = mixed;
  for (Index k = 0; k < sizes.pairs; ++k) {
    if (counts[k] != 0) sums.pairs[k] += DD{real(counts[k])};
  }
  sums.rows = reader.panel.rows_of_positive_weight();
  return sums;
}

// The parts' sums, put together in the places of [1, X, y] less the levels.
class Totals {
 public:
  Totals(const Split& split, const SumSizes& sizes, const std::vector<PartSums>& parts)
      : split_(split), sizes_(sizes), parts_(parts), range_(split.whole.levels) {}

  SymmetricMatrix of_others(Job& job) const {
    const Dataset& data = split_.whole;
    SymmetricMatrix total(data.columns() + 1 - range_.count, data.X.cols() + 1 - range_.count);
    for (const PartSums& sums : parts_) {
      for (Index i = 0; i < sizes_.cols; ++i) {
        for (Index j = 0; j <= i; ++j) {
          if (j < i && of_panel(j) >= total.leading()) continue;
          total(of_panel(i), of_panel(j)) += DD{sums.dense[(i * sizes_.width) + j],
                                                sums.dense[((sizes_.cols + i) * sizes_.width) + j]};
        }
      }
    }
    job.for_each_row(sizes_.others, 2 * square(real(sizes_.others)) * real(length(parts_)),
                     [&](Index a) {
                       DD* row = total[of_slot(a)];
                       for (const PartSums& sums : parts_) {
                         for (Index j = 0; j < sizes_.cols; ++j)
                           total(of_slot(a), of_panel(j)) += mixed(sums, a, j);
                         const DD* pairs = &sums.pairs[a * (a + 1) / 2];
                         for (Index b = 0; b <= a; ++b) row[of_slot(b)] += pairs[b];
                       }
                     });
    return total;
  }

  LevelProducts of_levels(const Scaling& scaling, Job& job) const {
    LevelProducts levels;
    levels.range = range_;
    if (range_.is_empty()) return levels;
    for (Index place = 0; place < split_.whole.columns() - range_.count; ++place)
      levels.origin.push_back(scaling.shift[range_.column_at(place)]);
    std::vector<Index> first;
    const std::vector<ListedPair> listed = listed_by_level(first, job);
    std::vector<DD> by_place(levels.origin.size());
    for (Index level = 0; level < range_.count; ++level) {
      if (level % kernels::kBlockRows == 0) job.checkpoint();
      DD sum{};
      DD square{};
      const auto add_pair = [&](Index slot, DD product) {
        if (product.hi != 0)
          (slot < sizes_.others ? by_place[of_slot(slot) - 1] : square) += product;
      };
      for (const PartSums& sums : parts_) {
        const Index slot = sizes_.others + level;
        sum += mixed(sums, slot, 0);
        for (Index j = 1; j < sizes_.cols; ++j) by_place[of_panel(j) - 1] += mixed(sums, slot, j);
        if (sizes_.lists_levels) continue;
        const DD* pairs = &sums.pairs[SymmetricMatrix::entries(slot, sizes_.others)];
        for (Index b = 0; b <= sizes_.others; ++b) add_pair(b, pairs[b]);
      }
      for (Index at = first[level]; at < first[level + 1]; ++at)
        add_pair(listed[at].slot, listed[at].product);
      levels.append(sum, square, by_place);
    }
    return levels;
  }

 private:
  [[nodiscard]] Index of_panel(Index j) const {
    return j == 0 ? 0 : 1 + range_.place_of(split_.place_of(j) - 1);
  }
  [[nodiscard]] Index of_slot(Index slot) const {
    return 1 + range_.place_of(split_.sparse_columns[slot]);
  }
  [[nodiscard]] DD mixed(const PartSums& sums, Index slot, Index j) const {
    const double* of_column = sums.mixed + (2 * slot * sizes_.width);
    return {of_column[j], of_column[sizes_.width + j]};
  }

  // `first` gets the place of each level's first pair, and then the end.
  std::vector<ListedPair> listed_by_level(std::vector<Index>& first, Job& job) const {
    first.assign(range_.count + 1, 0);
    for (const PartSums& sums : parts_) {
      for (const ListedPair& pair : sums.listed) ++first[pair.level + 1];
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    std::vector<Index> next = first;
    std::vector<ListedPair> sorted(first.back());
    Ticker tick(job);
    for (const PartSums& sums : parts_) {
      for (const ListedPair& pair : sums.listed) {
        tick();
        sorted[next[pair.level]++] = pair;
      }
    }
    return sorted;
  }

  const Split& split_;
  const SumSizes& sizes_;
  const std::vector<PartSums>& parts_;
  LevelRange range_;
};

}  // namespace

CrossProducts sparse_products(const Dataset& data, const Scaling& scaling, Job& job,
                              const std::function<WeightHook()>& make_hook) {
  const Index others = data.columns() + 1 - data.levels.count;
  require_memory(5 * sizeof(DD) * square(real(others)), "the cross products of the columns");
  const Split split(data, scaling);
  const SumSizes sizes(split, data.levels.count);
  const Index numbers = sizes.pairs + (sizes.width * (sizes.slots + sizes.cols));
  const double listed = sizes.lists_levels ? data.X.entries() : 0;
  require_memory(sizeof(DD) * ((4 * real(numbers)) + listed), "the products of the levels");
  // Each part has all the sums to clear and to add, which must cost less than its rows do.
  const RowParts parts(data.rows(), std::max<Index>(2, 500'000 / numbers));
  std::vector<PartSums> done(parts.count());
  job.expect_rows(data.rows());
  job.parallel_for(parts.count(), data.X.entries() * real(10 + sizes.cols), [&](Index part) {
    done[part] = sum_part(split, sizes, make_hook ? make_hook() : WeightHook(), parts, part, job);
  });

  const Totals totals(split, sizes, done);
  CrossProducts products{totals.of_others(job), 0, totals.of_levels(scaling, job)};
  for (const PartSums& sums : done) products.rows += sums.rows;
  return products;
}

}  // namespace linregc
