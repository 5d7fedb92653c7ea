#include "likelihood/dependencies.hpp"

#include "equations/null_space.hpp"

namespace linregc {

Dependencies::Dependencies(const Dataset& data, const std::vector<Index>& columns,
                           const Objective& objective, Job& job) {
  const double zero = 0;
  const Dataset chosen(data.X.choose_columns(columns), Design::constant(&zero, data.rows()),
                       data.weights);
  const Moments moments = final_moments(chosen, job);
  RankPolicy policy;
  policy.allows_rounding = false;
  const NormalEquations equations(moments, objective.has_intercept(), 0, Precision::double_double,
                                  job, policy);
  NullSpace null_space(equations, equations.solve(job, false), job);
  for (const Index k : equations.factor.dependent) redundant_.push_back(columns[k]);

  const std::vector<Index> places = null_space.undetermined_columns();
  const Index count = length(places);
  Matrix<DD> moved(count, length(columns));
  for (Index i = 0; i < count; ++i) moved[i][places[i]] = {1};
  null_space.minimise_norm(moved, job);

  // The moments have units of their own.
  std::vector<int> exponents;
  for (const Index k : places) {
    involved_.push_back(columns[k]);
    exponents.push_back(objective.request().scaling.exponent[columns[k]] -
                        moments.scaling.exponent[k]);
  }
  images_ = Matrix<double>(count, count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j)
      images_[i][j] = times_two_to(moved[i][places[j]].hi, exponents[j] - exponents[i]);
  }
}

void Dependencies::minimise_norm(double* coef) const {
  const Index count = length(involved_);
  std::vector<double> moved(count);
  for (Index i = 0; i < count; ++i)
    add_multiple(coef[involved_[i]], images_[i], count, moved.data());
  for (Index i = 0; i < count; ++i) coef[involved_[i]] = moved[i];
}

}  // namespace linregc
