// A stable sort of the rows by key: none if they are in order, and otherwise by counting.
#include <algorithm>
#include <numeric>

#include "data/each_row.hpp"
#include "data/levels.hpp"
#include "linregc/many_fits.hpp"

namespace linregc {

Groups::Groups(const Index* keys, Index rows, const RunOptions& options) {
  Job job(options);
  if (rows < 0 || (keys == nullptr && rows > 0))
    throw InputError("groups must have a key for each row");
  // The first rows spare most shuffled keys a whole pass.
  constexpr Index kFirstRows = 4096;
  if (std::is_sorted(keys, keys + std::min(rows, kFirstRows))) {
    starts_ = rows_where(rows, job, [&](Index i) { return i == 0 || keys[i] != keys[i - 1]; });
    for (const Index start : starts_) keys_.push_back(keys[start]);
    starts_.push_back(rows);
    if (std::is_sorted(keys_.begin(), keys_.end())) return;
  }
  const Levels levels(keys, rows, {}, job);
  keys_ = levels.keys;
  starts_.assign(levels.count() + 1, 0);
  std::partial_sum(levels.size.begin(), levels.size.end(), starts_.begin() + 1);
  order_ = levels.rows_in_order(job);
}

}  // namespace linregc
