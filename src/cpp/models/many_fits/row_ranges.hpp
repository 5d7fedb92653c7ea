// A segment tree of moments, whose nodes are made on demand. It gives the moments of the usable
// rows in any range of places, in a time that grows as the logarithm of its length. Threads may
// share one.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "models/many_fits/fit_table.hpp"

namespace linregc {

class RowRanges {
 public:
  RowRanges(FitTable& table, const Windows& windows)
      : table_(table), windows_(windows), leaf_(std::max(kMinLeafRows, 2 * table.data.X.cols())) {}

  // Of places `first` to `last`, not included.
  Moments moments(Index first, Index last);

 private:
  // Fewer rows are quicker to read again than to look up and merge.
  static constexpr Index kMinLeafRows = 128;
  [[nodiscard]] Moments read(Index first, Index last) const;
  // `size` is the leaf's times a power of two, and divides `first`.
  const Moments& node(Index first, Index size);

  FitTable& table_;
  const Windows& windows_;
  Index leaf_;
  std::mutex mutex_;
  std::map<std::pair<Index, Index>, Moments> nodes_;  // those that have been needed
};

}  // namespace linregc
