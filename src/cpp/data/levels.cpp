#include "data/levels.hpp"

#include <numeric>

namespace linregc {
namespace {

// Numbers keys as they come: in a table of their range if that is small, or else by hashing.
class Numbering {
 public:
  Numbering(Index low, Index high, Index rows)
      : low_(static_cast<std::uint64_t>(low)),
        is_direct_(static_cast<std::uint64_t>(high) - low_ <= static_cast<std::uint64_t>(2 * rows)),
        slots_(is_direct_ ? high - low + 1 : 1024, -1) {}

  std::int32_t number_of(Index key) {
    const std::int32_t found = slot_of(key);
    if (found >= 0) return found;
    if (length(keys) == std::numeric_limits<std::int32_t>::max())
      throw InputError("there are more than 2^31 different keys");
    slot_of(key) = static_cast<std::int32_t>(keys.size());
    keys.push_back(key);
    if (!is_direct_ && 2 * keys.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), -1);
      for (Index k = 0; k < length(keys); ++k) slot_of(keys[k]) = static_cast<std::int32_t>(k);
    }
    return static_cast<std::int32_t>(length(keys) - 1);
  }

  std::vector<Index> keys;

 private:
  std::int32_t& slot_of(Index key) {
    std::uint64_t at = static_cast<std::uint64_t>(key) - low_;
    if (is_direct_) {
      // Another thread may write to the caller's keys.
      if (at >= slots_.size())
        throw InputError(
            "the keys of the groups, folds or clusters changed during the call; pass a copy");
      return slots_[at];
    }
    constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
    at = (at ^ (at >> 32)) * kGolden;
    for (at = ((at ^ (at >> 29)) * kGolden) >> 30;; ++at) {
      std::int32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot < 0 || keys[slot] == key) return slot;
    }
  }

  std::uint64_t low_;
  bool is_direct_;
  std::vector<std::int32_t> slots_;
};

}  // namespace

Levels::Levels(const Index* given, Index rows, const std::vector<Index>& source, Job& job) {
  require_memory(4 * real(rows), "the levels of the rows");
  of_row.resize(rows);
  const auto key_at = [&](Index i) { return given[source.empty() ? i : source[i]]; };
  Index low = rows > 0 ? key_at(0) : 0;
  Index high = low;
  for (Index i = 0; i < rows; ++i) {
    const Index key = key_at(i);
    low = std::min(low, key);
    high = std::max(high, key);
  }
  Numbering numbering(low, high, rows);
  Ticker tick(job);
  for (Index i = 0; i < rows; ++i) {
    tick();
    const std::int32_t level = numbering.number_of(key_at(i));
    of_row[i] = level;
    if (level == count()) {
      size.push_back(0);
      one_row.push_back(i);
    }
    ++size[level];
  }
  keys = std::move(numbering.keys);
  if (std::is_sorted(keys.begin(), keys.end())) return;
  std::vector<std::pair<Index, Index>> order(keys.size());
  for (Index k = 0; k < count(); ++k) order[k] = {keys[k], k};
  std::sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
    tick();
    return a.first < b.first;
  });
  std::vector<std::int32_t> place(keys.size());
  const std::vector<Index> sizes = size;
  const std::vector<Index> firsts = one_row;
  for (Index k = 0; k < count(); ++k) {
    place[order[k].second] = static_cast<std::int32_t>(k);
    keys[k] = order[k].first;
    size[k] = sizes[order[k].second];
    one_row[k] = firsts[order[k].second];
  }
  for (std::int32_t& level : of_row) level = place[level];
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
  cluster_counts.clear();
  for (const Levels& levels : clusters) {
    cluster_counts.push_back(rows.empty() ? levels.count() : levels.among(rows, job).count());
    if (cluster_counts.back() < 2)
      throw InputError(
          "cluster has only one cluster among the rows used; its errors need two or more");
  }
}

}  // namespace linregc
