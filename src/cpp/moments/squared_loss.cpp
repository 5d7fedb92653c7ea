#include "moments/squared_loss.hpp"

#include "data/large_factor.hpp"
#include "moments/choose_levels.hpp"
#include "runtime/switches.hpp"

namespace linregc {

std::unique_ptr<SquaredLoss> SquaredLoss::of(const Dataset& data, Job& job) {
  const Dataset with_factor = with_large_factor(data, job);
  const LevelRange& levels = with_factor.levels;
  if (levels.is_empty()) return without_levels(data, job);
  std::unique_ptr<SquaredLoss> loss;
  const Index others = data.X.cols() - levels.count;
  if (square(real(others)) > data.X.entries() && is_past_cross_products(data.X)) {
    loss = from_sparse_rows(data, job);
  } else {
    Moments moments = final_moments(with_factor, job);
    require_some_weight(moments.rows);
    for (Index col = levels.first; col < levels.first + levels.count; ++col) {
      if (is_far_from_zero(moments, col)) return without_levels(data, job);
    }
    loss = from_moments(std::move(moments), job);
  }
  loss->levels = levels;
  return loss;
}

std::unique_ptr<SquaredLoss> SquaredLoss::without_levels(const Dataset& data, Job& job) {
  if (is_past_cross_products(data.X)) return from_sparse_rows(data, job);
  const Index d = data.X.cols();
  if (d > data.rows() && switches::wide_loss_from_moments.is_exceeded_by(d))
    return from_rows(data, job);
  return from_moments(final_moments(data, job), job);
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
