#include "data/levels.hpp"

#include <numeric>

namespace linregc {
namespace {

// Numbers keys as they come, by hashing.
class Numbering {
 public:
  std::int32_t number_of(Index key) {
    const std::int32_t found = slot_of(key);
    if (found >= 0) return found;
    if (length(keys) == std::numeric_limits<std::int32_t>::max())
      throw InputError("there are more than 2^31 different keys");
    slot_of(key) = static_cast<std::int32_t>(keys.size());
    keys.push_back(key);
    if (2 * keys.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), -1);
      for (Index k = 0; k < length(keys); ++k) slot_of(keys[k]) = static_cast<std::int32_t>(k);
    }
    return static_cast<std::int32_t>(length(keys) - 1);
  }

  std::vector<Index> keys;

 private:
  std::int32_t& slot_of(Index key) {
    auto at = static_cast<std::uint64_t>(key);
    constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
    at = (at ^ (at >> 32)) * kGolden;
    for (at = ((at ^ (at >> 29)) * kGolden) >> 30;; ++at) {
      std::int32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot < 0 || keys[slot] == key) return slot;
    }
  }

  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(1024, -1);
};

// Each of these two fills in `of_row` and `keys`. This one is for keys from low to low + range.
template <class Key>
void number_by_table(const Key& key_at, Index low, Index range, Levels& levels, Job& job) {
  constexpr std::int32_t kUnused = -1;
  std::vector<std::int32_t> level_at(range + 1, kUnused);
  Ticker tick(job);
  for (Index i = 0; i < length(levels.of_row); ++i) {
    tick();
    const auto at = static_cast<std::uint64_t>(key_at(i)) - static_cast<std::uint64_t>(low);
    // Another thread may write to the caller's keys.
    if (at >= level_at.size())
      throw InputError(
          "the keys of the groups, folds or clusters changed during the call; pass a copy");
    level_at[at] = 0;
    levels.of_row[i] = static_cast<std::int32_t>(at);
  }
  for (Index at = 0; at <= range; ++at) {
    if (level_at[at] == kUnused) continue;
    level_at[at] = static_cast<std::int32_t>(levels.keys.size());
    levels.keys.push_back(low + at);
  }
  if (levels.keys.size() == level_at.size()) return;
  for (std::int32_t& level : levels.of_row) level = level_at[level];
}

template <class Key>
void number_by_hashing(const Key& key_at, Levels& levels, Job& job) {
  Numbering numbering;
  Ticker tick(job);
  for (Index i = 0; i < length(levels.of_row); ++i) {
    tick();
    levels.of_row[i] = numbering.number_of(key_at(i));
  }
  std::vector<Index>& keys = levels.keys;
  keys = std::move(numbering.keys);
  if (std::is_sorted(keys.begin(), keys.end())) return;
  std::vector<std::pair<Index, Index>> order(keys.size());
  for (Index k = 0; k < length(keys); ++k) order[k] = {keys[k], k};
  std::sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
    tick();
    return a.first < b.first;
  });
  std::vector<std::int32_t> place(keys.size());
  for (Index k = 0; k < length(keys); ++k) {
    place[order[k].second] = static_cast<std::int32_t>(k);
    keys[k] = order[k].first;
  }
  for (std::int32_t& level : levels.of_row) level = place[level];
}

}  // namespace

Levels::Levels(const Index* given, Index rows, const std::vector<Index>& source, Job& job) {
  require_memory(4 * real(rows), "the levels of the rows");
  of_row.reserve(rows);
  prefer_huge_pages(of_row.data(), rows * sizeof(std::int32_t));
  of_row.resize(rows);
  const auto key_at = [&](Index i) { return given[source.empty() ? i : source[i]]; };
  Index low = rows > 0 ? key_at(0) : 0;
  Index high = low;
  for (Index i = 0; i < rows; ++i) {
    const Index key = key_at(i);
    low = std::min(low, key);
    high = std::max(high, key);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const Index max_range = std::min<Index>(2 * rows, std::numeric_limits<std::int32_t>::max());
  if (range < static_cast<std::uint64_t>(max_range)) {
    number_by_table(key_at, low, high - low, *this, job);
  } else {
    number_by_hashing(key_at, *this, job);
  }
  size.resize(keys.size());
  one_row.resize(keys.size());
  for (Index i = rows - 1; i >= 0; --i) {  // backwards, to end with each level's first row
    ++size[of_row[i]];
    one_row[of_row[i]] = i;
  }
}

Levels Levels::of_each_row(Index rows, Job& job) {
  std::vector<Index> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  return {numbers.data(), rows, {}, job};
}

Levels Levels::crossed(const Levels& a, const Levels& b, Job& job) {
  std::vector<Index> chosen(a.of_row.size());
  for (Index i = 0; i < length(chosen); ++i) chosen[i] = (a.of_row[i] * b.count()) + b.of_row[i];
  return {chosen.data(), length(chosen), {}, job};
}

Levels Levels::among(const std::vector<Index>& rows, Job& job) const {
  std::vector<Index> chosen(rows.size());
  for (Index i = 0; i < length(chosen); ++i) chosen[i] = of_row[rows[i]];
  return {chosen.data(), length(chosen), {}, job};
}

std::vector<Index> Levels::rows_in_order(Job& job) const {
  std::vector<Index> order(of_row.size());
  std::vector<Index> next(count() + 1);
  std::partial_sum(size.begin(), size.end(), next.begin() + 1);
  Ticker tick(job);
  for (Index row = 0; row < length(order); ++row) {
    tick();
    order[next[of_row[row]]++] = row;
  }
  return order;
}

bool Levels::is_nested_in(const Levels& other) const {
  for (Index i = 0; i < length(of_row); ++i) {
    if (other.of_row[i] != other.of_row[one_row[of_row[i]]]) return false;
  }
  return true;
}

UsedRows::UsedRows(const Dataset& all, bool skips_rows) : all_(all) {
  std::array<double, kernels::kBlockRows> weights;
  bool has_zeros = false;
  for (Index row = 0; row < all.rows() && all.weighted() && !has_zeros;
       row += kernels::kBlockRows) {
    const Index count = std::min(kernels::kBlockRows, all.rows() - row);
    all.read_weights(row, count, weights.data());
    has_zeros = std::count(weights.begin(), weights.begin() + count, 0.0) > 0;
  }
  if (has_zeros) {
    chosen_.emplace(
        all, RowList{all.rows(), [&](Index row) { return all.weight(row) == 0 ? -1 : row; }});
    require_some_weight(data().rows());
  }
  if (has_zeros || skips_rows) {
    for (Index row = 0; row < data().rows(); ++row) source_.push_back(data().X.source_row(row));
  }
}

Levels UsedRows::levels(const Index* keys, Job& job) const {
  if (keys == nullptr) throw InputError("a column of keys is null");
  return {keys, data().rows(), source_, job};
}

Grouping::Grouping(const UsedRows& rows, const ErrorOptions& options, Job& job) {
  const std::vector<const Index*>& keys = options.cluster;
  if (keys.size() > 2)
    throw InputError("cluster takes one or two columns, not " + std::to_string(keys.size()));
  for (const Index* column : keys) clusters.push_back(rows.levels(column, job));
  if (keys.size() == 2) clusters.push_back(Levels::crossed(clusters[0], clusters[1], job));
  count_clusters_among({}, job);

  if (options.time == nullptr) return;
  Levels of_time = rows.levels(options.time, job);
  times = of_time.count();
  if (times < 2)
    throw InputError("time has only one value among the rows used; hac needs two or more");
  if (options.panel == nullptr) {
    std::iota(of_time.keys.begin(), of_time.keys.end(), 0);
    cells = std::move(of_time);
    return;
  }
  const Levels of_unit = rows.levels(options.panel, job);
  units = of_unit.count();
  cells = Levels::crossed(of_unit, of_time, job);
}

void Grouping::count_clusters_among(const std::vector<Index>& rows, Job& job) {
  std::vector<Index> counts;
  counts.reserve(clusters.size());
  for (const Levels& levels : clusters)
    counts.push_back(rows.empty() ? levels.count() : levels.among(rows, job).count());
  set_cluster_counts(std::move(counts));
}

void Grouping::set_cluster_counts(std::vector<Index> counts) {
  cluster_counts = std::move(counts);
  for (const Index count : cluster_counts) {
    if (count < 2)
      throw InputError(
          "cluster has only one cluster among the rows used; its errors need two or more");
  }
}

}  // namespace linregc
