#include "linalg/squared_loss.hpp"

namespace linregc {

std::unique_ptr<SquaredLoss> SquaredLoss::of(const Dataset& data, Job& job) {
  const bool wide = data.X.cols > std::max<Index>(data.rows(), 64);
  return (wide ? from_rows : from_moments)(data, job);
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

void SquaredLoss::describe_column(Index col, const Moments& moments, Index from) {
  exponent[col] = moments.frame.exponent[from];
  centre[col] = moments.mean(from);
  deviation[col] = std::sqrt(std::max(0.0, moments.centred[from][from].hi / moments.weight.hi));
}

}  // namespace linregc
