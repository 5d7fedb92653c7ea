#include "equations/factorisation.hpp"

namespace linregc {
namespace {

// The other features keep their whole norms, so the rank test is the one that it would be with the
// levels among them.
Cholesky dense_factor(const Moments& moments, bool fit_intercept, const EliminatedLevels* levels,
                      const RankTest& test, Precision precision, const std::vector<double>& penalty,
                      Cholesky::Inverse inverse, Precision of_levels, Job& job) {
  if (levels == nullptr) {
    if (fit_intercept) return {moments.centred, test, precision, job, penalty, inverse};
    return {moments.products_about_zero(), test, precision, job, penalty, inverse};
  }
  const LevelRange& range = moments.levels.range;
  RankTest of_others{test.tolerance, range.without_levels(test.norm),
                     range.without_levels(test.rounding)};
  for (const Index col : test.kept) {
    if (!range.contains(col)) of_others.kept.push_back(range.place_of(col));
  }
  return {levels->remainder(of_levels, job), of_others, precision, job,
          range.without_levels(penalty),     inverse};
}

}  // namespace

Factorisation::Factorisation(const Moments& moments, bool fit_intercept, const RankTest& test,
                             Precision precision, Job& job, const std::vector<double>& penalty,
                             Cholesky::Inverse inverse, Precision of_levels)
    : levels(moments.has_levels()
                 ? std::make_unique<EliminatedLevels>(moments, fit_intercept, penalty, test)
                 : nullptr),
      dense(dense_factor(moments, fit_intercept, levels.get(), test, precision, penalty, inverse,
                         of_levels, job)),
      basis(dense.basis),
      dependent(dense.dependent),
      moments_(&moments),
      fit_intercept_(fit_intercept) {
  if (!levels) return;
  const LevelRange& range = moments.levels.range;
  for (Index& col : basis) col = range.column_at(col);
  for (Index& col : dependent) col = range.column_at(col);
  for (const Index level : levels->taken) basis.push_back(range.first + level);
  if (levels->base >= 0) dependent.push_back(range.first + levels->base);
}

std::vector<DD> Factorisation::by_level(const DD* x) const {
  std::vector<DD> values(moments_->levels.range.count);
  for (Index k = 0; k < length(levels->taken); ++k) values[levels->taken[k]] = x[dense.rank() + k];
  return values;
}

std::vector<DD> Factorisation::by_place(const DD* x) const {
  std::vector<DD> values(moments_->centred.rows());
  for (Index k = 0; k < dense.rank(); ++k) values[dense.basis[k]] = x[k];
  return values;
}

void Factorisation::write_levels(const std::vector<DD>& values, DD* x) const {
  for (Index k = 0; k < length(levels->taken); ++k) x[dense.rank() + k] = values[levels->taken[k]];
}

void Factorisation::forward(DD* x) const {
  if (levels) {
    std::vector<DD> values = by_level(x);
    levels->forward(values);
    write_levels(values, x);
    levels->backward(values);
    const std::vector<DD> explained = moments_->others_times_levels(values, fit_intercept_);
    for (Index k = 0; k < dense.rank(); ++k) x[k] -= explained[dense.basis[k]];
  }
  dense.forward(x);
}

void Factorisation::backward(DD* x) const {
  dense.backward(x);
  if (!levels) return;
  std::vector<DD> values = by_level(x);
  levels->backward(values);
  add_multiple(DD{-1}, levels->regress(by_place(x)).data(), length(values), values.data());
  write_levels(values, x);
}

void Factorisation::solve(DD* x) const {
  forward(x);
  backward(x);
}

// The levels are nearest to dependent where they add up to nearly the constant.
Cholesky::Spectrum Factorisation::spectrum(const std::vector<double>& norm, Job& job) const {
  if (!levels) return dense.spectrum(norm, job);
  const std::vector<double> of_others = moments_->levels.range.without_levels(norm);
  Cholesky::Spectrum spectrum = dense.spectrum(of_others, job);
  spectrum.largest = std::max(spectrum.largest, 1.0);
  spectrum.smallest = std::min(spectrum.smallest, dense.smallest_pivot(of_others));
  if (fit_intercept_)
    spectrum.smallest =
        std::min(spectrum.smallest, std::sqrt(levels->remaining_weight.hi / moments_->weight.hi));
  return spectrum;
}

std::vector<DD> Factorisation::inverse_at_levels(Index k) const {
  std::vector<DD> row(dense.rank());
  for (Index i = 0; i <= k; ++i) row[i] = -dense.inverse(k, i);
  return levels->regress(by_place(row.data()));
}

Matrix<double> Factorisation::inverse_at_levels(const Cholesky::Spectrum& spectrum,
                                                Job& job) const {
  // Float64 leaves them an error of 1e-16 over the smallest singular value.
  constexpr double kMinSingularValue = 1e-6;
  const Index count = moments_->levels.range.count;
  require_memory(4 * real(count) * real(dense.rank()) * sizeof(double),
                 "the standard errors of the levels");
  if (spectrum.smallest >= kMinSingularValue) {
    Matrix<double> transposed(moments_->centred.rows(), dense.rank());
    for (Index k = 0; k < dense.rank(); ++k) {
      for (Index i = 0; i <= k; ++i) transposed[dense.basis[i]][k] = -dense.inverse_row(k)[i];
    }
    return levels->regress(transposed, job);
  }
  Matrix<double> entries(count, dense.rank());
  for (Index k = 0; k < dense.rank(); ++k) {
    job.checkpoint();
    const std::vector<DD> row = inverse_at_levels(k);
    for (Index level = 0; level < count; ++level) entries[level][k] = row[level].hi;
  }
  return entries;
}

}  // namespace linregc
