#include "models/iv/combined_rows.hpp"

#include "kernels/matrix_products.hpp"

namespace linregc {

CombinedRows::CombinedRows(const Dataset& rows, Scaling units, std::vector<std::vector<DD>> coef,
                           Precision precision)
    : data(rows), scaling(std::move(units)), coef_(std::move(coef)), split_(data, scaling) {
  if (precision == Precision::double_double) return;
  rounded_ = Matrix<double>(count(), 1 + data.columns());
  for (Index k = 0; k < count(); ++k) {
    for (Index j = 0; j < rounded_.cols(); ++j) rounded_[k][j] = coef_[k][j].hi;
  }
}

CombinedRows::Reader::Reader(const CombinedRows& rows) : rows_(rows), high_(rows.count(), 0) {
  if (rows.rounded_.rows() > 0) {
    rounded_.emplace(rows.data, rows.scaling, Precision::float64, rows.rounded_.cols());
    return;
  }
  exact_.emplace(rows.split_);
  low_ = Panel(rows.count(), 0);
}

void CombinedRows::Reader::read(Index row, Index count) {
  if (exact_) {
    exact_->read(row, count);
    for (Index k = 0; k < rows_.count(); ++k)
      exact_->combine(rows_.coef_[k].data(), {high_[k], low_[k]});
    return;
  }
  const kernels::Block& block = rounded_.value().read(row, count);
  const Matrix<double>& coef = rows_.rounded_;
  for (Index k = 0; k < coef.rows(); ++k) std::fill_n(high_[k], block.count, 0.0);
  kernels::active<kernels::MatrixProductKernels>().add_combinations(
      {block.right.hi, Dtype::float64, coef.cols(), block.count, kernels::kColumnStride, 0},
      {coef[0], coef.rows(), coef.cols()}, high_[0], kernels::kColumnStride);
}

}  // namespace linregc
