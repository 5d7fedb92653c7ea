#include "data/block_products.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using kernels::kColumnStride;
using kernels::kMinVectorLength;

// Unscaled values below 2^200 leave room in float64 for their products and their sums.
constexpr int kMaxUnscaledExponent = 200;
// Columns whose squares are taken at once, so that their panel stays in the cache.
constexpr Index kSquaredColumns = 64;

const kernels::MatrixProductKernels& products() {
  return kernels::active<kernels::MatrixProductKernels>();
}

// The sums of one sparse column lie side by side, in whole registers unless there is only one.
Index sparse_width(Index rows) { return rows == 1 ? 1 : round_up(rows, kMinVectorLength); }

}  // namespace

BlockProducts::BlockProducts(const Design& X, const Scaling& scaling)
    : X_(X), is_sparse_(X.is_sparse()), scale_(scaling.scales()), dense_(X) {
  for (Index j = 0; j < X.cols(); ++j) {
    const bool is_moderate = std::abs(scaling.exponent[j]) < kMaxUnscaledExponent;
    if (is_sparse_ && scaling.shift[j] == 0 && X.is_stored_sparse(j)) {
      is_sparse_unscaled_ = is_sparse_unscaled_ && is_moderate;
      continue;
    }
    if (is_sparse_) dense_columns_.push_back(j);
    dense_scale_.push_back(scale_[j]);
    dense_shift_.push_back(scaling.shift[j]);
    is_unscaled_ = is_unscaled_ && is_moderate && scaling.shift[j] == 0;
  }
  if (is_sparse_) dense_ = X.choose_columns(dense_columns_);
  ones_.assign(std::max(dense_.cols(), kBlockRows), 1.0);
  const MatrixView* floats = dense_.floats();
  if (floats == nullptr) return;
  const bool has_long_rows =
      floats->col_stride == 1 && floats->row_stride != 1 && floats->cols >= kMinVectorLength;
  if (has_long_rows || (floats->row_stride == 1 && is_unscaled_)) in_place_ = floats;
}

Index BlockProducts::block_rows(Index operand_rows) const {
  if (in_place_ == nullptr || in_place_->row_stride == 1) return kBlockRows;
  // This block and the next share the L2 cache. Many sums need more rows to repay their update.
  constexpr Index kBlockEntries = 24'576;
  const Index fewest = operand_rows > 2 ? 48 : kernels::kRowGroup;
  return std::clamp(round_up(kBlockEntries / dense_.cols(), kernels::kRowGroup), fewest,
                    kBlockRows);
}

BlockProducts::Operand BlockProducts::zeros(Index rows) const {
  Operand operand;
  operand.rows = rows;
  operand.dense = Matrix<double>(rows, 1 + dense_.cols());
  if (is_sparse_) operand.sparse = Matrix<double>(X_.cols(), sparse_width(rows));
  return operand;
}

BlockProducts::Operand BlockProducts::coefficients(const double* coef, Index rows) const {
  Operand operand = zeros(rows);
  const Index width = 1 + X_.cols();
  for (Index c = 0; c < rows; ++c) {
    operand.dense[c][0] = coef[c * width];
    for (Index j = 0; j < dense_.cols(); ++j) {
      const double scale = is_unscaled_ ? dense_scale_[j] : 1;
      operand.dense[c][1 + j] = coef[(c * width) + 1 + column_of(j)] * scale;
    }
  }
  for (Index j = 0; j < operand.sparse.rows(); ++j) {
    const double scale = is_sparse_unscaled_ ? scale_[j] : 1;
    for (Index c = 0; c < rows; ++c) operand.sparse[j][c] = coef[(c * width) + 1 + j] * scale;
  }
  for (const Index j : dense_columns_) std::fill_n(operand.sparse[j], rows, 0.0);
  return operand;
}

void BlockProducts::add_up(std::vector<Operand>& parts, bool are_squares, double* out) const {
  Operand& all = parts[0];
  for (Index k = 1; k < length(parts); ++k) {
    add_multiple(1.0, parts[k].dense[0], all.dense.rows() * all.dense.cols(), all.dense[0]);
    add_multiple(1.0, parts[k].sparse[0], all.sparse.rows() * all.sparse.cols(), all.sparse[0]);
  }
  const Index width = 1 + X_.cols();
  for (Index c = 0; c < all.rows; ++c) {
    out[c * width] += all.dense[c][0];
    for (Index j = 0; j < dense_.cols(); ++j) {
      const double scale = is_unscaled_ && !are_squares ? dense_scale_[j] : 1;
      out[(c * width) + 1 + column_of(j)] += all.dense[c][1 + j] * scale;
    }
  }
  for (const Index j : dense_columns_) std::fill_n(all.sparse[j], all.rows, 0.0);
  for (Index j = 0; j < all.sparse.rows(); ++j) {
    const double scale = is_sparse_unscaled_ && !are_squares ? scale_[j] : 1;
    for (Index c = 0; c < all.rows; ++c) out[(c * width) + 1 + j] += all.sparse[j][c] * scale;
  }
}

void BlockProducts::Reader::read(Index row, Index count, const double* weights) {
  row_ = row;
  count_ = count;
  has_zero_weight_ = weights != nullptr && std::count(weights, weights + count, 0.0) > 0;
  if (has_zero_weight_) {
    for (Index i = 0; i < count; ++i) is_used_[i] = weights[i] == 0 ? 0 : 1;
  }
  if (shared_.is_sparse_) {
    stored_ = shared_.X_.read_sparse(row, count, buffer_);
    const bool is_as_stored = shared_.is_sparse_unscaled_ && !has_zero_weight_;
    sparse_ = is_as_stored ? stored_ : scaled_entries(false, scaled_);
  }

  const Design& X = shared_.dense_;
  const MatrixView* view = shared_.in_place_;
  is_by_rows_ = false;
  if (view != nullptr && !has_zero_weight_ && count >= kMinVectorLength) {
    const void* first = advanced(view->data, view->dtype, row * view->row_stride);
    const Index ahead = count * view->row_stride * size_of(view->dtype);
    is_by_rows_ = view->row_stride != 1;
    dense_ = is_by_rows_
                 ? kernels::Vectors{first, view->dtype, count, X.cols(), view->row_stride, ahead}
                 : kernels::Vectors{first, view->dtype, X.cols(), count, view->col_stride, ahead};
    stored_rows_ = dense_;
    if (!shared_.is_unscaled_) dense_ = standardised_rows(false, standard_);
    return;
  }
  if (!packed_) packed_ = Panel(X.cols(), 0);
  const double* scale = shared_.is_unscaled_ ? shared_.ones_.data() : shared_.dense_scale_.data();
  X.pack(row, count, scale, shared_.dense_shift_.data(),
         has_zero_weight_ ? is_used_.data() : nullptr, packed_[0]);
  dense_ = {
      packed_[0], Dtype::float64, X.cols(), round_up(count, kernels::kRowGroup), kColumnStride, 0};
}

// Rows stay rows, since turning them into a panel takes longer than both products.
kernels::Vectors BlockProducts::Reader::standardised_rows(bool squared,
                                                          std::vector<double>& values) const {
  const Index width = stored_rows_.length;
  values.resize(count_ * width);
  products().write_in_units(stored_rows_, shared_.dense_scale_.data(), shared_.dense_shift_.data(),
                            squared, values.data());
  return {values.data(), Dtype::float64, count_, width, width, 0};
}

kernels::SparseBlock BlockProducts::Reader::scaled_entries(bool squared,
                                                           std::vector<double>& values) const {
  values.resize(stored_.starts[count_]);
  const bool is_scaled = squared || !shared_.is_sparse_unscaled_;
  for (Index i = 0; i < count_; ++i) {
    const bool is_ignored = has_zero_weight_ && is_used_[i] == 0;
    for (Index at = stored_.starts[i]; at < stored_.starts[i + 1]; ++at) {
      const auto col =
          std::min(static_cast<std::uint32_t>(stored_.columns[at]), stored_.last_column);
      const double value =
          is_ignored ? 0 : stored_.values[at] * (is_scaled ? shared_.scale_[col] : 1);
      values[at] = squared ? square(value) : value;
    }
  }
  kernels::SparseBlock block = stored_;
  block.values = values.data();
  return block;
}

void BlockProducts::Reader::multiply(const Operand& coef, const Panel& out) {
  for (Index c = 0; c < coef.rows; ++c)
    std::fill_n(out[c], round_up(count_, kernels::kRowGroup), coef.dense[c][0]);
  kernels::Vectors vectors = dense_;
  // The second product fetches the next block. Rows arrive sooner if the first asks for them too.
  if (!is_by_rows_) vectors.ahead = 0;
  const auto add = is_by_rows_ ? products().add_dots : products().add_combinations;
  add(vectors, {coef.dense[0] + 1, coef.rows, coef.dense.cols()}, out[0], kColumnStride);
  if (!shared_.is_sparse_) return;

  const auto& sparse = kernels::active<kernels::SparseKernels>();
  const Index width = coef.sparse.cols();
  if (width == 1) {
    sparse.multiply(sparse_, coef.sparse[0], out[0]);
    return;
  }
  by_rows_.resize(kBlockRows * width);
  sparse.multiply_rows(sparse_, coef.sparse[0], width, by_rows_.data());
  for (Index c = 0; c < coef.rows; ++c) {
    for (Index i = 0; i < count_; ++i) out[c][i] += by_rows_[(i * width) + c];
  }
}

void BlockProducts::Reader::add_sparse(const kernels::SparseBlock& block, const Panel& in,
                                       Operand& sums) {
  const auto& sparse = kernels::active<kernels::SparseKernels>();
  const Index width = sums.sparse.cols();
  if (width == 1) {
    sparse.add_transposed(block, in[0], sums.sparse[0]);
    return;
  }
  by_rows_.assign(kBlockRows * width, 0.0);
  for (Index c = 0; c < sums.rows; ++c) {
    for (Index i = 0; i < count_; ++i) by_rows_[(i * width) + c] = in[c][i];
  }
  sparse.add_transposed_rows(block, by_rows_.data(), width, sums.sparse[0]);
}

void BlockProducts::Reader::add_transposed(const Panel& in, Operand& sums) {
  for (Index c = 0; c < sums.rows; ++c)
    sums.dense[c][0] += dot(in[c], shared_.ones_.data(), count_);
  const auto add = is_by_rows_ ? products().add_combinations : products().add_dots;
  add(dense_, {in[0], sums.rows, kColumnStride}, sums.dense[0] + 1, sums.dense.cols());
  if (shared_.is_sparse_) add_sparse(sparse_, in, sums);
}

void BlockProducts::Reader::add_transposed_squares(const Panel& in, Operand& sums) {
  for (Index c = 0; c < sums.rows; ++c)
    sums.dense[c][0] += dot(in[c], shared_.ones_.data(), count_);
  if (shared_.is_sparse_) add_sparse(scaled_entries(true, squared_), in, sums);
  if (is_by_rows_) {
    products().add_combinations(standardised_rows(true, squared_),
                                {in[0], sums.rows, kColumnStride}, sums.dense[0] + 1,
                                sums.dense.cols());
    return;
  }
  if (!squares_) squares_ = Panel(kSquaredColumns, 0);
  const Design& X = shared_.dense_;
  const Index padded = round_up(count_, kernels::kRowGroup);
  for (Index first = 0; first < X.cols(); first += kSquaredColumns) {
    const Index width = std::min(kSquaredColumns, X.cols() - first);
    X.column_range(first, width)
        .pack(row_, count_, &shared_.dense_scale_[first], &shared_.dense_shift_[first],
              has_zero_weight_ ? is_used_.data() : nullptr, squares_[0]);
    for (Index j = 0; j < width; ++j) {
      double* column = squares_[j];
      for (Index i = 0; i < padded; ++i) column[i] *= column[i];
    }
    products().add_dots({squares_[0], Dtype::float64, width, padded, kColumnStride, 0},
                        {in[0], sums.rows, kColumnStride}, sums.dense[0] + 1 + first,
                        sums.dense.cols());
  }
}

}  // namespace linregc
