// A 16-bit copy of labelled rows, a quarter the size of float64, that settles the sign of nearly
// every score. It has a rigorous error bound, and leaves the rows within it to the caller.
#pragma once

#include <functional>
#include <vector>

#include "data/standardiser.hpp"
#include "kernels/screen.hpp"
#include "runtime/machine.hpp"

namespace linregc {

class Screen {
 public:
  // `signs` holds each row's label as +1 or -1. Throws InputError at a NaN or an infinity. Sparse
  // rows repay a dense copy only if all of them are scored at each update, and they are not too
  // sparse.
  Screen(const Design& X, const std::vector<std::int8_t>& signs, const Standardiser& units,
         bool fit_intercept, bool scores_all, Job& job);

  // Changes the label of each row whose sign differs between the two.
  void relabel(const std::vector<std::int8_t>& from, const std::vector<std::int8_t>& to, Job& job);

  // The length of standardised weights with their padding, and of the screen's copy of them.
  [[nodiscard]] Index padded_size() const { return length(weight_scale_); }
  [[nodiscard]] Index copy_size() const { return is_empty() ? 1 : padded_size() / 2; }
  // If it is not worth having, it holds nothing and leaves every row in doubt.
  [[nodiscard]] bool is_empty() const { return tiles_.data == nullptr; }
  void copy_weights(const double* weights, kernels::Pair* copy) const {
    if (!is_empty()) kernels_.make_weights(weights, weight_scale_.data(), padded_size(), copy);
  }

  // Calls visit(row, is surely wrong) for each row from `first` to `last` that is not surely right,
  // until it returns true. Returns that row, or `last`. The verdicts hold for the float64 score on
  // the standardised row, and for that of the mapped-back weights on the raw row.
  template <class Visit>
  Index find(const kernels::Pair* copy, Index first, Index last, const Visit& visit) const {
    const Index end = divide_up(last, kernels::kTileRows);
    for (Index tile = first / kernels::kTileRows; tile < end; ++tile) {
      const kernels::Suspects found = kernels_.scan(tiles_, tile, end, copy);
      tile = found.tile;
      const Index base = tile * kernels::kTileRows;
      const Index skipped = std::max<Index>(0, first - base);
      const std::uint32_t from_first = (found.maybe >> skipped) << skipped;
      for (std::uint32_t bits = from_first; bits != 0; bits &= bits - 1) {
        const int lane = lowest_bit(bits);
        if (base + lane >= last) return last;
        const bool is_surely_wrong = ((found.surely >> lane) & 1) != 0;
        if (visit(base + lane, is_surely_wrong)) return base + lane;
      }
    }
    return last;
  }

  // For each of these weights, the number of rows that it surely gets wrong. Part of the way
  // through, it may call error_limit(the number of the weights with the fewest so far). It then
  // stops counting for weights whose errors exceed the limit that this returns.
  std::vector<Index> count_surely_wrong(const Matrix<kernels::Pair>& copies, Index count, Job& job,
                                        const std::function<Index(Index)>& error_limit) const;

  // For each of these weights, the number of the `rows` that it gets wrong, on this thread.
  // is_wrong(row, number of the weights) settles the doubts.
  std::vector<Index> count_wrong(const Matrix<kernels::Pair>& copies, Index rows, Job& job,
                                 const std::function<bool(Index, Index)>& is_wrong) const;

 private:
  // Every set of weights passes over so many tiles while they are in the L1 cache.
  [[nodiscard]] Index chunk_tiles() const {
    constexpr Index kCacheLines = 320;  // a tile takes one for each pair of columns
    return round_up(1 + (kCacheLines / (tiles_.pairs + 1)), 4);
  }
  // The position of the lowest bit that is set, read from the exponent of that bit as a float.
  static int lowest_bit(std::uint32_t bits) {
    constexpr int kFloatMantissaBits = 23;
    constexpr int kFloatExponentBias = 127;
    const auto lowest = static_cast<float>(bits & (0 - bits));
    const auto biased =
        static_cast<int>(kernels::bit_cast<std::uint32_t>(lowest) >> kFloatMantissaBits);
    return biased - kFloatExponentBias;
  }

  const kernels::ScreenKernels& kernels_ = kernels::active<kernels::ScreenKernels>();
  Index tile_count_;
  std::vector<double> weight_scale_;
  LargeBuffer storage_;
  kernels::Tiles tiles_{};
};

}  // namespace linregc
