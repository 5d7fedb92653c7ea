#include "linalg/panel.hpp"

namespace linregc {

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
      count_(std::clamp<Index>(blocks_ / 8, 1, std::clamp<Index>(max_parts, 1, 128))),
      // Callers allow few parts when the rows are wide, and then every block takes long.
      stretch_(max_parts >= 128 ? 8 : 1) {}

}  // namespace linregc
