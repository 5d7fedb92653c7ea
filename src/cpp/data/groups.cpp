// A stable sort of the rows by key: none if they are in order, and by counting if keys are dense.
#include <algorithm>
#include <numeric>

#include "linregc/many_fits.hpp"
#include "runtime/job.hpp"

namespace linregc {
namespace {

// Another thread may write to the caller's keys, so no pass trusts what an earlier one saw.
void require_unchanged(bool holds) {
  if (!holds) throw InputError("the groups or folds changed during the call; pass a copy");
}

// Lists each run of equal keys, and where it starts. Returns false as soon as the keys descend.
template <class KeyAt>
bool note_runs(Index rows, KeyAt key_at, std::vector<Index>& keys, std::vector<Index>& starts,
               Job& job) {
  for (Index i = 0; i < rows;) {
    const Index key = key_at(i);
    if (!keys.empty() && key < keys.back()) return false;
    if (keys.empty() || key != keys.back()) {
      keys.push_back(key);
      starts.push_back(i);
    }
    const Index stop = std::min(rows, (i | 0xffff) + 1);
    for (++i; i < stop && key_at(i) == key;) ++i;
    if (i == stop) job.checkpoint();
  }
  starts.push_back(rows);
  return true;
}

}  // namespace

Groups::Groups(const Index* keys, Index rows, const RunOptions& options) {
  Job job(options);
  Ticker tick(job);
  if (rows < 0 || (keys == nullptr && rows > 0))
    throw InputError("groups must have a key for each row");
  if (note_runs(rows, [keys](Index i) { return keys[i]; }, keys_, starts_, job)) return;
  keys_.clear();
  starts_.clear();
  Index low = keys[0];
  Index high = low;
  for (Index i = 0; i < rows; ++i) {
    const Index key = keys[i];
    low = std::min(low, key);
    high = std::max(high, key);
  }
  order_.resize(rows);
  if (static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) >
      static_cast<std::uint64_t>(rows)) {
    const std::vector<Index> copy(keys, keys + rows);
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      tick();
      return copy[a] < copy[b];
    });
    note_runs(rows, [&](Index i) { return copy[order_[i]]; }, keys_, starts_, job);
    return;
  }
  std::vector<Index> next(high - low + 1);
  const auto next_of = [&](Index key) -> Index& {
    require_unchanged(key >= low && key <= high);
    return next[key - low];
  };
  for (Index i = 0; i < rows; ++i) ++next_of(keys[i]);
  starts_.push_back(0);
  for (Index slot = 0; slot <= high - low; ++slot) {
    if (next[slot] == 0) continue;
    const Index start = starts_.back();
    keys_.push_back(low + slot);
    starts_.push_back(start + next[slot]);
    next[slot] = start;
  }
  for (Index i = 0; i < rows; ++i) {
    tick();
    const Index at = next_of(keys[i])++;
    require_unchanged(at < rows);
    order_[at] = i;
  }
  for (Index group = 0; group < count(); ++group)
    require_unchanged(next_of(keys_[group]) == starts_[group + 1]);
}

}  // namespace linregc
