// The moments of the same rows, with other columns or other levels.
#include "moments/moments.hpp"
#include "runtime/machine.hpp"

namespace linregc {
namespace {

// A merge holds both its sides, their copies with the same levels, and the result.
constexpr double kCopiesInMerge = 5;

// Makes the levels' products, one level at a time.
class RearrangedLevels {
 public:
  RearrangedLevels(const Moments& from, const std::vector<Index>& columns, const LevelRange& range)
      : from_(from),
        others_(range.without_levels(columns)),
        first_copy_(from.columns(), -1),
        next_copy_(others_.size(), -1),
        by_place_(others_.size()) {
    levels_.range = range;
    for (Index place = 0; place < length(others_); ++place) {
      const Index old = others_[place];
      levels_.origin.push_back(origin_of(old));
      if (old < 0) continue;
      next_copy_[place] = first_copy_[old];
      first_copy_[old] = place;
    }
    for (Index level = 0; level < range.count; ++level) {
      const Index old = columns[range.first + level];
      if (old < 0) {
        levels_.append({}, {}, by_place_);
      } else if (from.levels.range.contains(old)) {
        copy_level(old);
      } else {
        make_level(old);
      }
    }
  }

  LevelProducts take() { return std::move(levels_); }

 private:
  [[nodiscard]] double origin_of(Index old) const {
    const LevelRange& range = from_.levels.range;
    if (old < 0 || range.contains(old)) return 0;
    if (from_.has_levels()) return from_.levels.origin[range.place_of(old)];
    return choose_shift(from_.mean(old).hi, from_.deviation(old), Precision::double_double);
  }

  void set_product(Index old, DD product) {
    for (Index place = first_copy_[old]; place >= 0; place = next_copy_[place])
      by_place_[place] = product;
  }

  void copy_level(Index old) {
    const LevelProducts& own = from_.levels;
    const Index level = old - own.range.first;
    for (Index at = own.starts[level]; at < own.starts[level + 1]; ++at)
      set_product(own.range.column_at(own.places[at]), {own.high[at], own.low[at]});
    set_product(old, own.squares[level]);
    levels_.append(own.sums[level], own.squares[level], by_place_);
  }

  void make_level(Index old) {
    const DD sum = from_.weight * from_.mean(old);
    for (Index place = 0; place < length(others_); ++place) {
      const Index other = others_[place];
      const double origin = levels_.origin[place];
      if (other < 0 || (origin == 0 && from_.has_zero_product(old, other))) continue;
      const DD from_origin = exact_sum(from_.scaling.shift[other], -origin) + from_.offset[other];
      by_place_[place] = from_.product(old, other, true) + (sum * from_origin);
    }
    levels_.append(sum, from_.product(old, old, false), by_place_);
  }

  const Moments& from_;
  std::vector<Index> others_;  // each place's old column
  // The places of an old column, as a linked list, since it may be chosen more than once.
  std::vector<Index> first_copy_;
  std::vector<Index> next_copy_;
  std::vector<DD> by_place_;
  LevelProducts levels_;
};

// `others` has each place's old column.
void copy_centred(const Moments& from, const std::vector<Index>& others, SymmetricMatrix& centred) {
  // The centred products of a level that was constant are only rounding errors. They become 0.
  const auto is_left_zero = [&](Index old) {
    if (old < 0 || !from.levels.range.contains(old)) return old < 0;
    return from.centred_squares(old) <= from.error * square(from.uncentred_norm(old));
  };
  std::vector<Index> filled;
  for (Index i = 0; i < length(others); ++i) {
    if (is_left_zero(others[i])) continue;
    for (const Index j : filled) centred[i][j] = from.product(others[i], others[j], true);
    centred.diagonal(i) = from.product(others[i], others[i], true);
    if (i < centred.leading()) filled.push_back(i);
  }
}

}  // namespace

Moments rearranged(const Moments& from, Index features, const std::vector<Index>& columns,
                   const LevelRange& levels) {
  const Index p = length(columns);
  const Index entries = SymmetricMatrix::entries(p - levels.count, features - levels.count);
  require_memory(kCopiesInMerge * sizeof(DD) * real(entries),
                 from.has_levels() ? "the cross products of the columns outside the largest factor"
                                   : "the cross products of the columns");
  Moments m(features, p, levels.count);
  m.rows = from.rows;
  m.log_weights = from.log_weights;
  m.weight = from.weight;
  m.error = from.error;
  m.precision = from.precision;
  m.scaling = {std::vector<int>(p), std::vector<double>(p), from.scaling.weight_exponent};
  for (Index i = 0; i < p; ++i) {
    const Index old = columns[i];
    if (old < 0) continue;
    m.scaling.exponent[i] = from.scaling.exponent[old];
    m.scaling.shift[i] = from.scaling.shift[old];
    m.offset[i] = from.offset[old];
    m.epsilon[i] = from.epsilon[old];
  }
  copy_centred(from, levels.without_levels(columns), m.centred);
  if (!levels.is_empty()) m.levels = RearrangedLevels(from, columns, levels).take();
  return m;
}

}  // namespace linregc
