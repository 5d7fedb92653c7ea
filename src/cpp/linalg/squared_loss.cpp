#include "linalg/squared_loss.hpp"

namespace linregc {

std::unique_ptr<SquaredLoss> SquaredLoss::of(const Dataset& data, bool fit_intercept, Job& job) {
  const bool wide = data.X.cols > std::max<Index>(data.rows(), 64);
  return (wide ? from_rows : from_moments)(data, fit_intercept, job);
}

void SquaredLoss::describe_rows(const Moments& moments, Index columns) {
  require_some_weight(moments.rows);
  rows = moments.rows;
  weight = moments.weight.hi;
  weight_exponent = moments.frame.weight_exponent;
  exponent.resize(columns);
  centre.resize(columns);
  deviation.resize(columns);
}

void SquaredLoss::describe_column(Index col, const Moments& moments, Index from,
                                  bool fit_intercept) {
  exponent[col] = moments.frame.exponent[from];
  centre[col] = fit_intercept ? moments.mean(from) : DD{};
  deviation[col] =
      std::sqrt(std::max(0.0, moments.product(from, from, fit_intercept).hi / moments.weight.hi));
}

}  // namespace linregc
