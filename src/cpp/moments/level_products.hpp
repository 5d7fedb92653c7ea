// The products of a large factor's levels, which take room in proportion to the levels.
#pragma once

#include "data/layout.hpp"
#include "data/level_range.hpp"

namespace linregc {

// A level x is read about 0, and another column z about its origin. A sparse z has the origin 0, so
// its product with a level that it never meets is 0, and is not stored.
struct LevelProducts {
  // The sum of w x (z - origin) for a level and the column at a place.
  [[nodiscard]] DD cross(Index level, Index place) const;
  // Their matrix times a number for each place, and its transpose times one for each level.
  [[nodiscard]] std::vector<DD> times(const std::vector<DD>& by_place) const;
  [[nodiscard]] std::vector<DD> transposed_times(const std::vector<DD>& by_level) const;
  // The high parts of that matrix.
  [[nodiscard]] kernels::SparseBlock rounded() const { return with_values(high); }

  // Adds the next level. `by_place` has its products, and is all zero afterwards.
  void append(DD sum, DD square, std::vector<DD>& by_place);

  LevelRange range;
  std::vector<DD> sums;        // of w x, for each level
  std::vector<DD> squares;     // of w x^2
  std::vector<double> origin;  // for each place
  // A sparse row for each level, in ascending order of the places.
  std::vector<Index> starts;
  std::vector<std::int32_t> places;
  std::vector<double> high;
  std::vector<double> low;

 private:
  [[nodiscard]] kernels::SparseBlock with_values(const std::vector<double>& values) const {
    return {range.count, starts.data(), places.data(), values.data(),
            static_cast<std::uint32_t>(length(origin) - 1)};
  }
};

}  // namespace linregc
