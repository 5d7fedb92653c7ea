#include "models/least_squares/dense_block.hpp"

#include "equations/rounded_constants.hpp"

namespace linregc {
namespace {

// The products of so many columns cost no more than the steps that read them.
constexpr Index kMaxBlockColumns = 500;

// The columns that have entries in most of a sample of the rows. CSR may hold such columns too.
std::vector<Index> dense_columns(const Dataset& data, const std::vector<bool>& allowed) {
  const Index step = divide_up(data.rows(), kernels::kBlockRows);
  const Index rows = data.rows() / step;
  std::vector<Index> entries(data.X.cols());
  SparseBuffer buffer;
  data.X.row_range(0, rows, step)
      .for_each_entry(0, rows, buffer, [&](Index /*i*/, Index j, double /*x*/) { ++entries[j]; });
  std::vector<Index> dense;
  for (Index j = 0; j < data.X.cols() && length(dense) < kMaxBlockColumns; ++j) {
    if (allowed[j] && 2 * entries[j] > rows) dense.push_back(j);
  }
  return dense;
}

}  // namespace

DenseBlock::DenseBlock(const Dataset& data, const std::vector<bool>& allowed,
                       const Scaling& scaling, const LeastSquaresOptions& options, Job& job) {
  const std::vector<Index> dense = dense_columns(data, allowed);
  if (dense.empty()) return;
  const Dataset block(data.X.choose_columns(dense), data.y, data.weights);
  const Moments rough = compute_moments(block, Precision::float64, job);
  NormalEquations quick(rough, options.fit_intercept, options.alpha, Precision::float64, job);
  if (quick.factor.dependent.empty() && quick.error <= kMaxFactorError &&
      !may_have_rounded_constants(rough)) {
    take(std::move(quick), dense, scaling, job);
    return;
  }
  const Moments exact = final_moments(block, job);
  take({exact, options.fit_intercept, options.alpha, Precision::double_double, job}, dense, scaling,
       job);
}

void DenseBlock::take(NormalEquations equations, const std::vector<Index>& dense,
                      const Scaling& scaling, Job& job) {
  const Moments& moments = equations.moments;
  std::vector<bool> is_constant(dense.size());
  if (equations.fit_intercept) {
    for (const Index k : rounded_constants_of(moments, job)) {
      is_constant[k] = true;
      constants.push_back(dense[k]);
    }
  }
  for (const Index k : equations.factor.basis) {
    const int units = scaling.exponent[dense[k]] - moments.scaling.exponent[k];
    scale_.push_back(is_constant[k] ? 0 : times_two_to(std::sqrt(moments.weight.hi), units));
    basis_.push_back(dense[k]);
    if (is_constant[k]) continue;
    columns.push_back(dense[k]);
    means.push_back(times_two_to(moments.mean(k), -units));
  }
  spectrum = equations.spectrum;
  precision = equations.precision;
  factor_ = std::move(equations.factor.dense);
}

void DenseBlock::write_coef(const double* solved, DD* coef) const {
  if (!factor_) return;
  std::vector<DD> x(basis_.size());
  for (Index k = 0; k < length(x); ++k) x[k] = {solved[basis_[k]]};
  factor_->backward(x.data());
  for (Index k = 0; k < length(x); ++k) coef[basis_[k]] = x[k] * DD{scale_[k]};
}

void DenseBlock::write_solved(const DD* gradient, double* solved) const {
  if (!factor_) return;
  std::vector<DD> x(basis_.size());
  for (Index k = 0; k < length(x); ++k) x[k] = gradient[basis_[k]] * DD{scale_[k]};
  factor_->forward(x.data());
  for (Index k = 0; k < length(x); ++k) solved[basis_[k]] = x[k].hi;
}

}  // namespace linregc
