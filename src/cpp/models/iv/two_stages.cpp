#include "models/iv/two_stages.hpp"

#include <numeric>

namespace linregc {

TwoStages::TwoStages(const Moments& all, const IvColumns& counts, bool with_intercept, Job& job)
    : moments(all), columns(counts), fit_intercept(with_intercept) {
  // These are the endogenous features, the instruments, and y.
  const std::vector<Remainder> remainders = take_out_exogenous(job);
  const RankTest test = test_of(remainders.data(), length(remainders));
  for (Index j = 0; j + 1 < length(remainders); ++j) {
    const double squares = product(remainders[j].column, remainders[j].column).hi;
    if (squares <= square(test.limit(j, {}, nullptr, test.tolerance)))
      explained.push_back(columns.exogenous + j);
  }
  make_instruments_orthonormal(&remainders[columns.endogenous], job);
  solve(remainders.data(), remainders.back().column, job);
}

std::vector<TwoStages::Remainder> TwoStages::take_out_exogenous(Job& job) {
  std::vector<Index> order(moments.columns());
  std::iota(order.begin(), order.end(), 0);
  const Moments on_exogenous = rearranged(moments, columns.exogenous, order);
  const NormalEquations equations(on_exogenous, fit_intercept, 0, Precision::double_double, job);
  exogenous_rank = equations.factor.rank();
  std::vector<Remainder> remainders;
  for (Index col = columns.exogenous; col < moments.columns(); ++col) {
    job.checkpoint();
    const ColumnFit regression = equations.regress(col);
    Remainder left{Combination(moments.columns()), equations.size_of(regression),
                   moments.rounding(col)};
    left.column[col] = {1};
    for (Index k = 0; k < exogenous_rank; ++k) {
      const Index j = equations.factor.basis[k];
      left.column[j] = -regression.coef[k];
      left.rounding += std::abs(regression.coef[k].hi) * moments.rounding(j);
    }
    remainders.push_back(std::move(left));
  }
  return remainders;
}

RankTest TwoStages::test_of(const Remainder* first, Index count) const {
  RankTest test;
  test.tolerance = std::max(kRankTolerance, moments.resolution());
  for (Index j = 0; j < count; ++j) {
    test.norm.push_back(first[j].size);
    test.rounding.push_back(first[j].rounding);
  }
  return test;
}

void TwoStages::make_instruments_orthonormal(const Remainder* first, Job& job) {
  const Index count = columns.instruments;
  SymmetricMatrix gram(count);
  job.for_each_row(count, 4 * real(count) * square(real(moments.columns())), [&](Index i) {
    const std::vector<DD> image = times(first[i].column);
    for (Index j = 0; j <= i; ++j) gram[i][j] = dot(first[j].column, image);
  });
  const Cholesky factor(gram, test_of(first, count), Precision::double_double, job);
  instruments.assign(factor.rank(), Combination(moments.columns()));
  job.for_each_row(factor.rank(), 4 * square(real(count)) * real(moments.columns()), [&](Index k) {
    for (Index i = 0; i <= k; ++i) {
      add_multiple(factor.inverse(k, i), first[factor.basis[i]].column.data(), moments.columns(),
                   instruments[k].data());
    }
  });
}

void TwoStages::solve(const Remainder* endogenous, const Combination& y, Job& job) {
  for (Index j = 0; j < columns.endogenous; ++j) {
    job.checkpoint();
    strength.push_back(coordinates(endogenous[j].column));
    first_residuals.push_back(less_instruments(endogenous[j].column));
  }
  const std::vector<DD> coef = regress_on_vectors(
      strength, coordinates(y), test_of(endogenous, columns.endogenous), unidentified, job);
  for (Index& col : unidentified) col += columns.exogenous;
  residual = y;
  for (Index j = 0; j < columns.endogenous; ++j)
    add_multiple(-coef[j], endogenous[j].column.data(), length(residual), residual.data());
}

std::vector<DD> TwoStages::coordinates(const Combination& column) const {
  const std::vector<DD> image = times(column);
  std::vector<DD> found;
  found.reserve(instruments.size());
  for (const Combination& instrument : instruments) found.push_back(dot(instrument, image));
  return found;
}

Combination TwoStages::less_instruments(Combination column) const {
  const std::vector<DD> along = coordinates(column);
  for (Index k = 0; k < length(instruments); ++k)
    add_multiple(-along[k], instruments[k].data(), length(column), column.data());
  return column;
}

std::vector<DD> TwoStages::for_rows(const Combination& column) const {
  const Scaling scaling = exact_scaling(moments);
  std::vector<DD> coef{DD{}};
  coef.insert(coef.end(), column.begin(), column.end());
  for (Index j = 0; j < length(column); ++j) {
    const DD centre_less_shift =
        fit_intercept ? exact_sum(moments.scaling.shift[j], -scaling.shift[j]) + moments.offset[j]
                      : DD{-scaling.shift[j]};
    coef[0] -= column[j] * centre_less_shift;
  }
  return coef;
}

// An error in the moments is magnified as in a regression on all the columns, and more if the
// instruments predict less of the endogenous features than that regression allows for. What the
// instruments explain of the residual carries an error in the first stage into the second.
bool TwoStages::is_accurate(const NormalEquations& of_all, Job& job) const {
  if (!explained.empty() || !unidentified.empty()) return false;
  SymmetricMatrix gram(columns.endogenous);
  for (Index i = 0; i < gram.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) gram[i][j] = dot(strength[i], strength[j]);
  }
  RankTest test = RankTest::of(gram, kFloat64RankOnlyTolerance);
  for (Index j = 0; j < gram.rows(); ++j) test.norm[j] = of_all.test.norm[columns.exogenous + j];
  const Cholesky factor(gram, test, Precision::float64, job);
  if (factor.rank() < gram.rows()) return false;
  const double smallest = of_all.spectrum.smallest;
  const double least_strength = std::min(smallest, factor.spectrum(test.norm, job).smallest);

  double terms = 0;
  for (Index j = 0; j < moments.columns(); ++j)
    terms += square(residual[j].hi) * of_all.sum_of_squares(j);
  const std::vector<DD> misfit = coordinates(residual);
  const double share_explained = std::sqrt(dot(misfit, misfit).hi / terms);
  const double error =
      of_all.error * (smallest / least_strength) * (1 + (share_explained / least_strength));
  const Combination noise = less_instruments(residual);
  return error <= kCoefAccuracy &&
         of_all.unit_error * terms <= kRssAccuracy * product(noise, noise).hi;
}

std::vector<DD> regress_on_vectors(const std::vector<std::vector<DD>>& vectors,
                                   const std::vector<DD>& target, RankTest test,
                                   std::vector<Index>& dependent, Job& job) {
  std::vector<DD> coef(vectors.size());
  if (vectors.empty()) return coef;
  SymmetricMatrix gram(length(vectors));
  for (Index i = 0; i < gram.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) gram[i][j] = dot(vectors[i], vectors[j]);
  }
  if (test.norm.empty()) test = RankTest::of(gram, kStrictRankTolerance);
  const Cholesky factor(gram, test, Precision::double_double, job);
  dependent.insert(dependent.end(), factor.dependent.begin(), factor.dependent.end());
  std::vector<DD> on_basis;
  on_basis.reserve(factor.basis.size());
  for (const Index j : factor.basis) on_basis.push_back(dot(vectors[j], target));
  factor.solve(on_basis.data());
  for (Index k = 0; k < factor.rank(); ++k) coef[factor.basis[k]] = on_basis[k];
  return coef;
}

}  // namespace linregc
