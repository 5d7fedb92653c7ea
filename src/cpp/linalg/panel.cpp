#include "linalg/panel.hpp"

namespace linregc {
namespace {

// A part must be long enough to repay its own sums, and this many parts keep any machine busy.
constexpr Index kMinBlocksPerPart = 8;
constexpr Index kMaxParts = 128;
// Blocks of narrow rows are too quick for a checkpoint each.
constexpr Index kNarrowBlocksPerCheck = 8;

}  // namespace

Panel::Panel(Index cols, Index rows, bool zeroed)
    : storage_(real(cols + kSpareColumns) * kernels::kColumnStride * sizeof(double),
               "a block of rows"),
      first_(static_cast<double*>(storage_.data())) {
  for (Index j = zeroed ? 0 : cols; j < cols + kSpareColumns; ++j) {
    std::fill_n((*this)[j], round_up(rows, kernels::kRowGroup), 0.0);
  }
}

RowParts::RowParts(Index rows, Index max_parts)
    : rows_(rows),
      blocks_(divide_up(rows, kernels::kBlockRows)),
      count_(std::clamp<Index>(blocks_ / kMinBlocksPerPart, 1,
                               std::clamp<Index>(max_parts, 1, kMaxParts))),
      // Callers allow few parts when the rows are wide, and then every block takes long.
      blocks_per_check_(max_parts >= kMaxParts ? kNarrowBlocksPerCheck : 1) {}

}  // namespace linregc
