#include "data/split_reader.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// One pass over the entries a call. Dense columns are centred as they are packed. Sparse ones are
// left as they are, and their means come off afterwards.
class FromSparseRows final : public SquaredLoss {
 public:
  FromSparseRows(const Dataset& data, Job& job)
      : data_(data),
        job_(job),
        entries_(data.X.entries()),
        parts_(data.rows(), parts_for_column_sums(entries_, data.X.cols(), 64)) {
    require_usable_values(data, job);
    Summary summary = summarise(data, job);
    require_some_weight(summary.rows);
    rows = summary.rows;
    weight = summary.weight;
    scaling = std::move(summary.scaling);
    centre = std::move(summary.mean);
    deviation = std::move(summary.deviation);
    for (Index j = 0; j < data.columns(); ++j) {
      scaling.shift[j] = centre[j].hi;
      if (j >= data.X.cols()) continue;
      // A sparse column far from 0 is read as a dense one, since its mean would cancel its digits.
      const bool is_sparse =
          data.X.is_stored_sparse(j) &&
          choose_shift(centre[j].hi, deviation[j], Precision::double_double) == 0;
      sparse_scale_.push_back(is_sparse ? scaling.scale(j) : 0);
      sparse_centre_.push_back(is_sparse ? centre[j].hi : 0);
      if (is_sparse) continue;
      dense_columns_.push_back(j);
      dense_scale_.push_back(scaling.scale(j));
      dense_shift_.push_back(centre[j].hi);
    }
    columns_ = Matrix<kernels::CoefAndSum>(parts_.count(), data.X.cols());
  }

  double evaluate(Index target, const double* coef, double* gradient) override {
    return sweep(coef, data_.X.cols() + target, gradient);
  }

  void curvature(const double* v, double* out) override { sweep(v, -1, out); }

 private:
  // For r = X v, less the column `target` if that is not negative: out = mean(r * x). Returns
  // mean(r^2).
  double sweep(const double* v, Index target, double* out) {
    const Index d = data_.X.cols();
    const Index dense = length(dense_columns_);
    const Design X = data_.X.choose_columns(dense_columns_);
    std::vector<double> dense_coef(dense);
    const double at_centre = dot(v, sparse_centre_.data(), d);
    for (Index k = 0; k < dense; ++k) dense_coef[k] = v[dense_columns_[k]];

    const double weight_scale = times_two_to(1.0, -scaling.weight_exponent);

    // For each part: the sums of r times each dense column, of r, and of r^2.
    Matrix<double> totals(parts_.count(), dense + 2);
    job_.parallel_for(parts_.count(), 2 * entries_, [&](Index part) {
      for (Index j = 0; j < d; ++j) columns_[part][j] = {v[j] * sparse_scale_[j], 0};
      const Panel panel(dense + 3, kBlockRows, true);
      double* r = panel[dense];
      double* weights = panel[dense + 1];
      double* y = panel[dense + 2];
      SparseBuffer buffer;
      parts_.for_each_block(part, job_, [&](Index row, Index count) {
        data_.read_weights(row, count, weights);
        for (Index i = 0; i < count; ++i) weights[i] *= weight_scale;
        X.pack(row, count, dense_scale_.data(), dense_shift_.data(), nullptr, panel[0]);
        Design::of_panel(panel[0], count, dense)
            .multiply(0, count, dense_coef.data(), -at_centre, r);
        if (target >= 0) {
          const double scale = scaling.scale(target);
          data_.y.column_range(target - d, 1)
              .pack(row, count, &scale, &scaling.shift[target], nullptr, y);
          for (Index i = 0; i < count; ++i) r[i] -= y[i];
        }
        kernels::active<kernels::SparseKernels>().multiply_both_ways(
            data_.X.read_sparse(row, count, buffer), weights, columns_[part], r);
        weigh(count, panel, dense, totals[part] + dense);
        for (Index k = 0; k < dense; ++k) totals[part][k] += dot(panel[k], r, count);
      });
    });
    for (Index part = 1; part < parts_.count(); ++part) {
      for (Index k = 0; k < totals.cols(); ++k) totals[0][k] += totals[part][k];
    }
    const double mean = totals[0][dense] / weight;
    for (Index j = 0; j < d; ++j) {
      double sum = 0;
      for (Index part = 0; part < parts_.count(); ++part) sum += columns_[part][j].sum;
      out[j] = (sum * sparse_scale_[j] / weight) - (sparse_centre_[j] * mean);
    }
    for (Index k = 0; k < dense; ++k) out[dense_columns_[k]] = totals[0][k] / weight;
    return std::max(0.0, (totals[0][dense + 1] / weight) - square(mean));
  }

  // Weighs the residuals after the panel's dense columns, and adds to their totals. A row of
  // weight 0 becomes all zeros.
  static void weigh(Index count, const Panel& panel, Index dense, double* totals) {
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < count; ++i) {
      const double w = panel[dense + 1][i];
      if (w == 0) {
        for (Index k = 0; k < dense; ++k) panel[k][i] = 0;
      }
      const double r = w == 0 ? 0 : panel[dense][i];
      panel[dense][i] = w * r;
      sum += w * r;
      squares += w * r * r;
    }
    totals[0] += sum;
    totals[1] += squares;
  }

  const Dataset& data_;
  Job& job_;
  double entries_;
  RowParts parts_;
  std::vector<double> sparse_scale_;   // 0 for a dense column
  std::vector<double> sparse_centre_;  // likewise
  std::vector<Index> dense_columns_;
  std::vector<double> dense_scale_;
  std::vector<double> dense_shift_;
  Matrix<kernels::CoefAndSum> columns_;  // for each part
};

}  // namespace

std::unique_ptr<SquaredLoss> SquaredLoss::from_sparse_rows(const Dataset& data, Job& job) {
  return std::make_unique<FromSparseRows>(data, job);
}

}  // namespace linregc
