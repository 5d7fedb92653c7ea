#include <array>

#include "data/block_reader.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// O(n d) a call in O(n + d) memory, reading X one group of columns at a time.
class FromRows final : public SquaredLoss {
 public:
  FromRows(const Dataset& data, Job& job)
      : data_(data),
        job_(job),
        groups_(divide_up(data.X.cols(), kGroup)),
        parts_(std::min<Index>(groups_, 16)),
        fraction_(round_up(data.rows(), kernels::kRowGroup)),
        present_(fraction_.size()) {
    require_usable_values(data, job);
    const Index d = data.X.cols();
    const Moments targets =
        compute_moments({data.y, data.y, data.weights}, Precision::double_double, job);
    describe_rows(targets, data.columns());
    for (Index t = 0; t < data.y.cols(); ++t) describe_column(d + t, targets, t);
    for_each_group([&](Index /*part*/, Index first, const Design& group, const Panel& /*panel*/) {
      const Moments moments =
          compute_moments({group, group.column_range(0, 1), data.weights}, Precision::float64, job);
      for (Index j = 0; j < group.cols(); ++j) describe_column(first + j, moments, j);
    });
    scale_ = scaling.scales();
    for (Index i = 0; i < data.rows(); ++i) {
      fraction_[i] = times_two_to(data.weight(i), -scaling.weight_exponent) / weight;
      present_[i] = data.weight(i) > 0 ? 1 : 0;
    }
  }

  double evaluate(Index target, const double* coef, double* gradient) override {
    std::vector<double> residuals = times(coef);
    const Index col = data_.X.cols() + target;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (present_[i] != 0) residuals[i] -= (data_(i, col) * scale_[col]) - scaling.shift[col];
    }
    return loss_and_gradient(residuals, gradient);
  }

  void curvature(const double* v, double* out) override { loss_and_gradient(times(v), out); }

 private:
  static constexpr Index kGroup = 16;

  template <class Visit>
  void for_each_group(const Visit& visit) const {
    job_.parallel_for(parts_, 2 * real(data_.rows()) * real(data_.X.cols()), [&](Index part) {
      const Panel panel(kGroup, kBlockRows);
      for (Index group = groups_ * part / parts_; group < groups_ * (part + 1) / parts_; ++group) {
        visit(part, group * kGroup,
              data_.X.column_range(group * kGroup,
                                   std::min(kGroup, data_.X.cols() - (group * kGroup))),
              panel);
        if (group % 16 == 0) job_.checkpoint();
      }
    });
  }

  // Calls visit(part, first column, first row, rows, columns, panel), with the panel centred and
  // scaled.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    for_each_group([&](Index part, Index first, const Design& group, const Panel& panel) {
      for (Index row = 0; row < group.rows(); row += kBlockRows) {
        const Index count = std::min(kBlockRows, group.rows() - row);
        group.pack(row, count, &scale_[first], &scaling.shift[first], &present_[row], panel[0]);
        visit(part, first, row, count, group.cols(), panel);
      }
    });
  }

  std::vector<double> times(const double* v) const {
    Matrix<double> sums(parts_, data_.rows());
    for_each_block(
        [&](Index part, Index first, Index row, Index count, Index cols, const Panel& panel) {
          std::array<double, kBlockRows> products;
          Design::of_panel(panel[0], count, cols).multiply(0, count, v + first, 0, products.data());
          for (Index i = 0; i < count; ++i) sums[part][row + i] += products[i];
        });
    std::vector<double> total(data_.rows());
    for (Index part = 0; part < parts_; ++part) {
      for (Index i = 0; i < data_.rows(); ++i) total[i] += sums[part][i];
    }
    return total;
  }

  // Returns mean(r^2), and sets out = mean(r * x). Centring r takes out the rounding of the shifts.
  double loss_and_gradient(std::vector<double> r, double* out) const {
    const double mean = dot(r.data(), fraction_.data(), length(r));
    double loss = 0;
    for (Index i = 0; i < length(r); ++i) {
      loss += fraction_[i] * square(r[i] - mean);
      r[i] = fraction_[i] * (r[i] - mean);
    }
    std::fill_n(out, data_.X.cols(), 0.0);
    for_each_block(
        [&](Index /*part*/, Index first, Index row, Index count, Index cols, const Panel& panel) {
          for (Index j = 0; j < cols; ++j) out[first + j] += dot(panel[j], &r[row], count);
        });
    return loss;
  }

  const Dataset& data_;
  Job& job_;
  Index groups_;
  Index parts_;
  std::vector<double> fraction_;  // each row's share of the total weight
  std::vector<double> present_;   // 1 where that is positive
  std::vector<double> scale_;
};

}  // namespace

std::unique_ptr<SquaredLoss> SquaredLoss::from_rows(const Dataset& data, Job& job) {
  return std::make_unique<FromRows>(data, job);
}

}  // namespace linregc
