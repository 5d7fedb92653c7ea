#include "moments/squared_loss.hpp"

#include "runtime/switches.hpp"

namespace linregc {

std::unique_ptr<SquaredLoss> SquaredLoss::of(const Dataset& data, Job& job) {
  if (is_past_cross_products(data.X)) return from_sparse_rows(data, job);
  const Index d = data.X.cols();
  if (d > data.rows() && switches::wide_loss_from_moments.is_exceeded_by(d))
    return from_rows(data, job);
  return from_moments(data, job);
}

void SquaredLoss::describe_rows(const Moments& moments, Index columns) {
  require_some_weight(moments.rows);
  rows = moments.rows;
  weight = moments.weight.hi;
  scaling = {std::vector<int>(columns), std::vector<double>(columns),
             moments.scaling.weight_exponent};
  centre.resize(columns);
  deviation.resize(columns);
}

void SquaredLoss::describe_column(Index col, const Moments& moments, Index from) {
  scaling.exponent[col] = moments.scaling.exponent[from];
  centre[col] = moments.mean(from);
  scaling.shift[col] = centre[col].hi;
  deviation[col] = moments.deviation(from);
}

}  // namespace linregc
