// A stable sort of the rows by key: none if they are in order, and by counting if keys are dense.
#include <algorithm>
#include <numeric>

#include "linregc/many_fits.hpp"
#include "runtime/job.hpp"

namespace linregc {

Groups::Groups(const Index* keys, Index rows, const RunOptions& options) {
  Job job(options);
  Ticker tick(job);
  if (rows < 0 || (keys == nullptr && rows > 0))
    throw InputError("groups must have a key for each row");
  const auto note_runs = [&](const auto& key_at) {
    for (Index i = 0; i < rows; ++i) {
      tick();
      if (i > 0 && key_at(i) == keys_.back()) continue;
      keys_.push_back(key_at(i));
      starts_.push_back(i);
    }
    starts_.push_back(rows);
  };
  if (std::is_sorted(keys, keys + rows)) {
    note_runs([&](Index i) { return keys[i]; });
    return;
  }
  // Another thread may be writing to the caller's keys, and these are about to index our memory.
  const std::vector<Index> copy(keys, keys + rows);
  keys = copy.data();
  Index low = keys[0];
  Index high = keys[0];
  for (Index i = 0; i < rows; ++i) {
    low = std::min(low, keys[i]);
    high = std::max(high, keys[i]);
  }
  order_.resize(rows);
  if (static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) >
      static_cast<std::uint64_t>(rows)) {
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      tick();
      return keys[a] < keys[b];
    });
    note_runs([&](Index i) { return keys[order_[i]]; });
    return;
  }
  std::vector<Index> next(high - low + 1);
  for (Index i = 0; i < rows; ++i) ++next[keys[i] - low];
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
    order_[next[keys[i] - low]++] = i;
  }
}

}  // namespace linregc
