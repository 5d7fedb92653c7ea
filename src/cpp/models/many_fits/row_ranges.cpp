#include "models/many_fits/row_ranges.hpp"

namespace linregc {

Moments RowRanges::read(Index first, Index last) const {
  return table_.moments_of({last - first, [&](Index i) { return windows_.row(first + i); }});
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the logarithm of the size
const Moments& RowRanges::node(Index first, Index size) {
  std::unique_lock lock(mutex_);
  if (const auto found = nodes_.find({first, size}); found != nodes_.end()) return found->second;
  lock.unlock();  // two threads may both make a node, and will make the same
  const Index half = size / 2;
  const Moments made = size == leaf_ ? read(first, first + size)
                                     : merge(node(first, half), node(first + half, half));
  lock.lock();
  return nodes_.try_emplace({first, size}, made).first->second;
}

Moments RowRanges::moments(Index first, Index last) {
  Index at = std::min(last, round_up(first, leaf_));
  Moments total = read(first, at);
  while (at + leaf_ <= last) {
    Index size = leaf_;
    while (at % (2 * size) == 0 && at + (2 * size) <= last) size *= 2;
    total = merge(total, node(at, size));
    at += size;
  }
  return merge(total, read(at, last));
}

}  // namespace linregc
