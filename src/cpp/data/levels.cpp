#include "data/levels.hpp"

#include <mutex>
#include <numeric>

#include "data/level_parts.hpp"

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

// Calls visit(first, end) for stretches of rows, on the job's threads. A row takes a few cycles.
template <class Visit>
void for_each_stretch(Index rows, Job& job, const Visit& visit) {
  constexpr Index kRows = 16'384;
  job.parallel_for(divide_up(rows, kRows), 4 * real(rows), [&](Index task) {
    if (task > 0) job.checkpoint();
    visit(task * kRows, std::min(rows, (task + 1) * kRows));
  });
}

template <class Key>
std::pair<Index, Index> least_and_greatest(const Key& key_at, Index rows, Job& job) {
  const Index any = rows > 0 ? key_at(0) : 0;
  std::pair<Index, Index> found{any, any};
  std::mutex mutex;
  for_each_stretch(rows, job, [&](Index first, Index end) {
    Index low = any;
    Index high = any;
    for (Index i = first; i < end; ++i) {
      const Index key = key_at(i);
      low = std::min(low, key);
      high = std::max(high, key);
    }
    const std::scoped_lock lock(mutex);
    found = {std::min(found.first, low), std::max(found.second, high)};
  });
  return found;
}

void renumber(const std::vector<std::int32_t>& new_level, Levels& levels, Job& job) {
  for_each_stretch(length(levels.of_row), job, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) levels.of_row[i] = new_level[levels.of_row[i]];
  });
}

// Each of these two fills in `of_row` and `keys`. This one is for keys from low to low + range.
template <class Key>
void number_by_table(const Key& key_at, Index low, Index range, Levels& levels, Job& job) {
  std::vector<std::atomic<bool>> is_used(range + 1);
  std::int32_t* const of_row = levels.of_row.data();
  for_each_stretch(length(levels.of_row), job, [=, used = is_used.data()](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const auto at = static_cast<std::uint64_t>(key_at(i)) - static_cast<std::uint64_t>(low);
      // Another thread may write to the caller's keys.
      if (at > static_cast<std::uint64_t>(range))
        throw InputError(
            "the keys of the groups, folds or clusters changed during the call; pass a copy");
      // Only the first row of a key writes, so threads do not contend for the cache line.
      if (!used[at].load(std::memory_order_relaxed))
        used[at].store(true, std::memory_order_relaxed);
      of_row[i] = static_cast<std::int32_t>(at);
    }
  });
  levels.keys.reserve(std::min(range + 1, length(levels.of_row)));
  for (Index at = 0; at <= range; ++at) {
    if (is_used[at].load(std::memory_order_relaxed)) levels.keys.push_back(low + at);
  }
  if (levels.keys.size() == is_used.size()) return;
  std::vector<std::int32_t> level_at(range + 1);
  for (Index level = 0; level < length(levels.keys); ++level)
    level_at[levels.keys[level] - low] = static_cast<std::int32_t>(level);
  renumber(level_at, levels, job);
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
  renumber(place, levels, job);
}

// Fills in `size`, and `one_row` with each level's first row.
void count_rows(Levels& levels, Job& job) {
  struct Tally {
    Index size;
    Index first_row;
  };
  const Index rows = length(levels.of_row);
  const Index count = length(levels.keys);
  const std::int32_t* const of_row = levels.of_row.data();
  const std::vector<LevelPart> parts = cut_by_levels(of_row, rows, count, 2, job);
  std::vector<Zeros<Tally>> tallies(parts.size());
  job.parallel_for(length(parts), 4 * real(rows), [&](Index k) {
    const LevelPart part = parts[k];
    tallies[k] = Zeros<Tally>(part.levels());
    Tally* const own = tallies[k].data();
    for (Index i = part.end_row - 1; i >= part.first_row; --i) {  // backwards, to end at the first
      Tally& tally = own[of_row[i] - part.first_level];
      ++tally.size;
      tally.first_row = i;
    }
  });
  levels.size.resize(count);
  levels.one_row.resize(count);
  for_each_stretch(count, job, [&](Index first, Index end) {
    for (Index k = 0; k < length(parts); ++k) {
      const LevelPart& part = parts[k];
      const Index stop = std::min(end, part.end_level);
      for (Index level = std::max(first, part.first_level); level < stop; ++level) {
        const Tally tally = tallies[k].data()[level - part.first_level];
        if (levels.size[level] == 0) levels.one_row[level] = tally.first_row;
        levels.size[level] += tally.size;
      }
    }
  });
}

}  // namespace

Levels::Levels(const Index* given, Index rows, const std::vector<Index>& source, Job& job) {
  require_memory(4 * real(rows), "the levels of the rows");
  of_row.reserve(rows);
  prefer_huge_pages(of_row.data(), rows * sizeof(std::int32_t));
  of_row.resize(rows);
  const Index* const row_at = source.empty() ? nullptr : source.data();
  const auto key_at = [=](Index i) { return given[row_at == nullptr ? i : row_at[i]]; };
  const auto [low, high] = least_and_greatest(key_at, rows, job);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const Index max_range = std::min<Index>(2 * rows, std::numeric_limits<std::int32_t>::max());
  if (range < static_cast<std::uint64_t>(max_range)) {
    number_by_table(key_at, low, high - low, *this, job);
  } else {
    number_by_hashing(key_at, *this, job);
  }
  count_rows(*this, job);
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
  if (count() < other.count()) return false;
  if (count() == other.count() && of_row == other.of_row) return true;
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

Grouping::Grouping(const UsedRows& rows, const ErrorOptions& options, Job& job)
    : cluster_keys(options.cluster) {
  const std::vector<const Index*>& keys = cluster_keys;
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
