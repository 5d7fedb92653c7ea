#include "data/standard_rows.hpp"

namespace linregc {

using kernels::kBlockRows;
using kernels::kWalkOverrun;
using kernels::PlainRows;

StandardRows::StandardRows(const MatrixView& X, const Standardiser& units)
    : X_(X),
      units_(units),
      block_rows_(
          std::min(kBlockRows, round_up(1 + ((X_.is_row_major() ? 2048 : 32'768) / X.cols), 16))) {
  if (X_.is_row_major() && X.dtype == Dtype::float64 && X.skipped_count == 0)
    in_place_ = {static_cast<const double*>(X.data), X.row_stride, X.rows, X.cols};
}

PlainRows StandardRows::from(Index row) {
  if (row < first_ || row >= first_ + block_.count) {
    first_ = row - (row % block_rows_);
    block_ = read(first_);
  }
  const Index passed = row - first_;
  return {block_.data + (passed * block_.stride), block_.stride, block_.count - passed,
          block_.cols};
}

PlainRows StandardRows::read(Index first) {
  const Index d = X_.cols();
  const Index count = std::min(block_rows_, X_.rows() - first);
  PlainRows rows{in_place_.data + (first * in_place_.stride), in_place_.stride, count, d};
  const bool is_in_place = (in_place_.count - first - count) * in_place_.stride >= kWalkOverrun;
  if (is_in_place && units_.is_identity) return rows;

  if (copy_.rows() == 0) copy_ = Matrix<double>(block_rows_, round_up(d + 1, kWalkOverrun));
  const PlainRows copy{copy_[0], copy_.cols(), count, d};
  if (!is_in_place) {
    if (!panel_) {
      panel_ = Panel(d, block_rows_);
      ones_.assign(d, 1.0);
      zeros_.assign(d, 0.0);
    }
    X_.pack(first, count, ones_.data(), zeros_.data(), nullptr, panel_[0]);
    kernels::active<kernels::WalkKernels>().unpack(panel_[0], count, d, copy_[0], copy_.cols());
    rows = copy;
  }
  if (!units_.is_identity) units_.standardise(rows, copy_[0], copy_.cols());
  return copy;
}

}  // namespace linregc
