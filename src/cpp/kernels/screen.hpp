// Scores of rows in 16-bit integers, for telling their sign quickly. Rows and weights are both
// scaled to a norm just under 2^15, so by Cauchy-Schwarz no sum leaves 32 bits.
#pragma once

#include <cstdint>

#include "kernels/panel.hpp"
#include "kernels/products.hpp"

namespace linregc::kernels {

constexpr double kScreenNorm = 32'700;
constexpr Index kTileRows = 16;

// Two adjacent entries of a row or of the weights.
using Pair = std::int32_t;

// Tiles hold their rows' first pairs, then their second pairs, and so on.
struct Tiles {
  const Pair* data;
  Index pairs;
  std::int32_t doubt;  // a score within this of zero may have either sign
};

// A tile, with a bit for each row whose score may be at most 0, and for each that is surely below.
struct Suspects {
  Index tile;
  std::uint32_t maybe;
  std::uint32_t surely;
};

// A bit for each row of a tile whose score, with one set of weights, may have either sign.
struct Doubts {
  std::uint16_t rows;
  std::uint16_t tile;  // counted from the first
  std::uint32_t weights;
};

struct ScreenKernels {
  // Turns a panel of 2 * pairs columns and whole tiles into tiles, each row times its sign. A row
  // of extreme size becomes zero, and so is always in doubt. Returns false if a row may not be
  // finite. Meanwhile it prefetches the first span of `next`.
  bool (*make_tiles)(const double* panel, Index count, Index pairs, const double* signs, Pair* out,
                     const Lookahead::Run& next);

  // The same for the weights w * scale, both padded with zeros to whole groups of kRowGroup.
  void (*make_weights)(const double* w, const double* scale, Index size, Pair* out);

  // The first tile from `first` on that has a suspect, or `last`.
  Suspects (*scan)(const Tiles& tiles, Index first, Index last, const Pair* weights);

  // Adds the number of scores that are surely below zero to wrong[c], for each of `count` weights.
  // Unless `doubts` is null, lists them there and returns their end. It needs room for one more
  // than there can be.
  Doubts* (*count_wrong)(const Tiles& tiles, Index first, Index last, const Pair* const* weights,
                         Index count, Index* wrong, Doubts* doubts);
};

}  // namespace linregc::kernels
