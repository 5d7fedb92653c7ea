// A run of columns of X of which no row has more than one, such as the dummies of a large factor.
// Their products with each other are 0, so a solver can eliminate them at any size.
#pragma once

#include "linregc/common.hpp"

namespace linregc {

// These columns are "levels". The others, targets too, have "places" that count only them.
struct LevelRange {
  [[nodiscard]] bool is_empty() const { return count == 0; }
  [[nodiscard]] bool contains(Index col) const { return col >= first && col < first + count; }
  [[nodiscard]] Index place_of(Index col) const { return col < first ? col : col - count; }
  [[nodiscard]] Index column_at(Index place) const { return place < first ? place : place + count; }
  // Makes a list by column into one by place. An empty one stays so.
  template <class T>
  [[nodiscard]] std::vector<T> without_levels(std::vector<T> by_column) const {
    if (!by_column.empty())
      by_column.erase(by_column.begin() + first, by_column.begin() + first + count);
    return by_column;
  }

  Index first = 0;
  Index count = 0;
};

// A number that belongs to one level, or to none if `level` is -1.
struct OwnValue {
  Index level = -1;
  double value = 0;
};

}  // namespace linregc
