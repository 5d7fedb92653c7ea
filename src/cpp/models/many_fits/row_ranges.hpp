// The moments of any range of places, of its usable rows, in a time that grows only as the
// logarithm of its length. Threads may share one.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "models/many_fits/fit_table.hpp"

namespace linregc {

class RowRanges {
 public:
  RowRanges(FitTable& table, const Windows& windows)
      : table_(table), windows_(windows), leaf_(std::max<Index>(128, 2 * table.data.X.cols())) {}

  // Of places `first` to `last`, not included.
  Moments moments(Index first, Index last);

 private:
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
