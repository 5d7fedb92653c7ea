#include <array>

#include "kernels/predict.hpp"
#include "linalg/blocks.hpp"
#include "linalg/squared_loss.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// O(n d) a call in O(n + d) memory, reading X one slab of columns at a time.
class FromRows final : public SquaredLoss {
 public:
  FromRows(const Dataset& data, Job& job)
      : data_(data),
        job_(job),
        slabs_(divide_up(data.X.cols, kSlab)),
        parts_(std::min<Index>(slabs_, 16)),
        share_(round_up(data.rows(), kernels::kRowGroup)),
        present_(share_.size()),
        scale_(data.columns()),
        shift_(data.columns()) {
    require_usable_values(data, job);
    const Index d = data.X.cols;
    const Moments targets =
        compute_moments({data.y, data.y, data.weights}, Precision::double_double, job);
    describe_rows(targets, data.columns());
    for (Index t = 0; t < data.y.cols; ++t) describe_column(d + t, targets, t);
    for_each_slab([&](Index /*part*/, Index first, const MatrixView& slab, const Panel& /*panel*/) {
      const Moments moments =
          compute_moments({slab, columns_of(slab, 0, 1), data.weights}, Precision::float64, job);
      for (Index j = 0; j < slab.cols; ++j) describe_column(first + j, moments, j);
    });
    for (Index j = 0; j < data.columns(); ++j) {
      scale_[j] = times_two_to(1.0, -exponent[j]);
      shift_[j] = centre[j].hi;
    }
    for (Index i = 0; i < data.rows(); ++i) {
      share_[i] = times_two_to(data.weight(i), -weight_exponent) / weight;
      present_[i] = data.weight(i) > 0 ? 1 : 0;
    }
  }

  double evaluate(Index target, const double* coef, double* gradient) override {
    std::vector<double> residuals = times(coef);
    const Index col = data_.X.cols + target;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (present_[i] != 0) residuals[i] -= (data_(i, col) * scale_[col]) - shift_[col];
    }
    return correlate(residuals, gradient);
  }

  void curvature(const double* v, double* out) override { correlate(times(v), out); }

 private:
  static constexpr Index kSlab = 16;

  template <class Visit>
  void for_each_slab(const Visit& visit) const {
    job_.parallel_for(parts_, 2 * real(data_.rows()) * real(data_.X.cols), [&](Index part) {
      const Panel panel(kSlab, kBlockRows);
      for (Index slab = slabs_ * part / parts_; slab < slabs_ * (part + 1) / parts_; ++slab) {
        visit(part, slab * kSlab,
              columns_of(data_.X, slab * kSlab, std::min(kSlab, data_.X.cols - (slab * kSlab))),
              panel);
        if (slab % 16 == 0) job_.checkpoint();
      }
    });
  }

  // Calls visit(part, first column, first row, block), with the block centred and scaled.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    for_each_slab([&](Index part, Index first, const MatrixView& slab, const Panel& panel) {
      for (Index row = 0; row < slab.rows; row += kBlockRows) {
        const Index count = std::min(kBlockRows, slab.rows - row);
        kernels::active<kernels::PanelKernels>().pack(slab, row, count, slab.cols, &scale_[first],
                                                      &shift_[first], &present_[row], panel[0]);
        visit(part, first, row, MatrixView(panel[0], count, slab.cols, 1, kernels::kColumnStride));
      }
    });
  }

  std::vector<double> times(const double* v) const {
    Matrix<double> sums(parts_, data_.rows());
    for_each_block([&](Index part, Index first, Index row, const MatrixView& block) {
      std::array<double, kBlockRows> scores;
      kernels::active<kernels::PredictKernels>().scores(block, 0, block.rows, v + first, 0,
                                                        scores.data());
      for (Index i = 0; i < block.rows; ++i) sums[part][row + i] += scores[i];
    });
    std::vector<double> total(data_.rows());
    for (Index part = 0; part < parts_; ++part) {
      for (Index i = 0; i < data_.rows(); ++i) total[i] += sums[part][i];
    }
    return total;
  }

  // Returns mean(r^2), and sets out = mean(r * x). Centring r takes out the rounding of the shifts.
  double correlate(std::vector<double> r, double* out) const {
    const double mean = dot(r.data(), share_.data(), length(r));
    double loss = 0;
    for (Index i = 0; i < length(r); ++i) {
      loss += share_[i] * square(r[i] - mean);
      r[i] = share_[i] * (r[i] - mean);
    }
    std::fill_n(out, data_.X.cols, 0.0);
    for_each_block([&](Index /*part*/, Index first, Index row, const MatrixView& block) {
      const auto* values = static_cast<const double*>(block.data);
      for (Index j = 0; j < block.cols; ++j)
        out[first + j] += dot(values + (j * block.col_stride), &r[row], block.rows);
    });
    return loss;
  }

  const Dataset& data_;
  Job& job_;
  Index slabs_;
  Index parts_;
  std::vector<double> share_;    // each row's share of the total weight
  std::vector<double> present_;  // 1 where that is positive
  std::vector<double> scale_;
  std::vector<double> shift_;
};

}  // namespace

std::unique_ptr<SquaredLoss> SquaredLoss::from_rows(const Dataset& data, Job& job) {
  return std::make_unique<FromRows>(data, job);
}

}  // namespace linregc
