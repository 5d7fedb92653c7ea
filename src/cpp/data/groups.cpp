// A stable sort of the rows by key: none if they are in order, and otherwise by counting.
#include <algorithm>
#include <numeric>

#include "data/levels.hpp"
#include "linregc/many_fits.hpp"

namespace linregc {

Groups::Groups(const Index* keys, Index rows, const RunOptions& options) {
  Job job(options);
  Ticker tick(job);
  if (rows < 0 || (keys == nullptr && rows > 0))
    throw InputError("groups must have a key for each row");
  if (std::is_sorted(keys, keys + rows)) {
    for (Index i = 0; i < rows; ++i) {
      tick();
      if (i > 0 && keys[i] == keys_.back()) continue;
      keys_.push_back(keys[i]);
      starts_.push_back(i);
    }
    starts_.push_back(rows);
    return;
  }
  const Levels levels(keys, rows, {}, job);
  keys_ = levels.keys;
  starts_.resize(levels.count() + 1);
  std::partial_sum(levels.size.begin(), levels.size.end(), starts_.begin() + 1);
  order_ = levels.rows_in_order(job);
}

}  // namespace linregc
