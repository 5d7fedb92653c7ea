#include "models/logistic/class_reader.hpp"

namespace linregc {

ClassReader::ClassReader(const Split& split, const PassRequest& request)
    : rows(split),
      probability(request.classes(), kernels::kBlockRows, true),
      data_(split.whole),
      request_(request),
      has_class_weights_(std::count(request.class_weight.begin(), request.class_weight.end(), 1.0) <
                         request.classes()),
      scales_(request.is_rough ? request.scaling.scales() : std::vector<double>()),
      unscaled_(scales_.size()) {
  class_weight.fill(1);
  per_root.fill(1);
}

void ClassReader::write_combination(const DD* coef, double* out) {
  if (request_.is_rough) {
    for (Index j = 0; j < length(scales_); ++j) unscaled_[j] = coef[1 + j].hi * scales_[j];
    data_.X.multiply(row_, count_, unscaled_.data(), coef[0].hi, out);
    std::fill(out + count_, out + padded(), 0.0);
    return;
  }
  rows.combine(coef, {out, low_.data()});
  if (!data_.weighted()) return;
  for (Index i = 0; i < block->count; ++i) out[i] *= per_root[i];
}

void ClassReader::write_scores(const Matrix<DD>& coef, const Panel& out) {
  std::fill_n(out[0], padded(), 0.0);
  for (Index a = 0; a < coef.rows(); ++a) write_combination(coef[a], out[a + 1]);
}

void ClassReader::read_weights() {
  const Index count = count_;
  data_.read_weights(row_, count, weight.data());
  std::fill(weight.begin() + count, weight.begin() + padded(), 0.0);
  if (data_.weighted()) {
    const double scale = times_two_to(1.0, -request_.scaling.weight_exponent);
    for (Index i = 0; i < count; ++i) weight[i] *= scale;
    for (Index i = 0; i < count && block != nullptr; ++i)
      per_root[i] = block->right.hi[i] == 0 ? 0 : 1 / block->right.hi[i];
  }
  for (Index i = 0; i < count && has_class_weights_; ++i)
    weight[i] *= class_weight[i] = request_.class_weight[class_of(i)];
}

kernels::ClassSums ClassReader::read(Index row, Index count) {
  row_ = row;
  count_ = count;
  if (!request_.is_rough) block = &rows.read(row, count);
  data_.y.read_column(row, count, 0, label.data());
  read_weights();
  write_scores(request_.coef, probability);
  return kernels::active<kernels::SoftmaxKernels>().softmax(
      probability[0], request_.classes(), padded(), label.data(), weight.data(), rest.data());
}

}  // namespace linregc
