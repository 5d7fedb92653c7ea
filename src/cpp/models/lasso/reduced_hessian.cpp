#include "models/lasso/reduced_hessian.hpp"

namespace linregc {

ReducedHessian::ReducedHessian(const Moments& moments, bool fit_intercept)
    : moments_(moments),
      fit_intercept_(fit_intercept),
      others_(moments.features - moments.levels.range.count),
      products_(others_),
      eliminated_(others_ + 1),
      row_(others_ + 1) {
  std::vector<DD> means(others_);
  for (Index i = 0; i < others_; ++i) {
    means[i] = moments.mean(moments.levels.range.column_at(i));
    std::copy_n(moments.centred[i], i + 1, products_[i]);
    if (!fit_intercept) products_.add_to_row(i, moments.weight * means[i], means.data());
  }
}

void ReducedHessian::eliminate(Index level, DD reciprocal) {
  // At this many places for each entry, whole vectors cost as much as single entries.
  constexpr Index kPlacesForEachEntry = 16;
  const LevelProducts& levels = moments_.levels;
  const Index first = levels.starts[level];
  Index end = first;
  for (; end < levels.starts[level + 1] && levels.places[end] < others_; ++end) {
    const Index place = levels.places[end];
    row_[place] = {levels.high[end], levels.low[end]};
    const DD multiplier = row_[place] * reciprocal;
    if (kPlacesForEachEntry * (end - first) > place) {
      eliminated_.add_to_row(place, multiplier, row_.data());
      continue;
    }
    for (Index at = first; at <= end; ++at)
      eliminated_[place][levels.places[at]] += multiplier * row_[levels.places[at]];
  }
  row_[others_] = levels.sums[level];
  const DD multiplier = row_[others_] * reciprocal;
  DD* const with_sum = eliminated_[others_];
  with_sum[others_] += multiplier * row_[others_];
  for (Index at = first; at < end; ++at) {
    with_sum[levels.places[at]] += multiplier * row_[levels.places[at]];
    row_[levels.places[at]] = {};
  }
  row_[others_] = {};
}

bool ReducedHessian::is_spanned(Index place) const {
  if (moments_.levels.origin[place] != 0) return false;
  const Index col = moments_.levels.range.column_at(place);
  const DD squares = moments_.product(col, col, false);
  return (squares - eliminated_.diagonal(place)).hi < square(kRankTolerance) * squares.hi;
}

ReducedModel ReducedHessian::model(double damping, Job& job) const {
  const DD share = exact_sum(1.0, -damping);
  const DD* const with_sum = eliminated_[others_];
  // The levels' rows are stored about the columns' origins. These move them to the centres.
  std::vector<DD> centre(others_);
  std::vector<DD> with_sum_at_centre(others_);
  for (Index j = 0; j < others_; ++j) {
    centre[j] = moments_.from_origin(j, fit_intercept_);
    with_sum_at_centre[j] = share * (with_sum[j] - (centre[j] * with_sum[others_]));
  }
  ReducedModel model{Matrix<DD>(others_, others_), std::vector<DD>(others_)};
  if (fit_intercept_) {
    model.intercept_reciprocal = DD{1} / (moments_.weight - (share * with_sum[others_]));
    add_multiple(-model.intercept_reciprocal, with_sum_at_centre.data(), others_,
                 model.with_intercept.data());
  }
  job.for_each_row(others_, 8 * square(real(others_)), [&](Index i) {
    DD* const row = model.gram[i];
    std::copy_n(products_[i], i + 1, row);
    add_multiple(-share, eliminated_[i], i + 1, row);
    add_multiple(share * with_sum[i], centre.data(), i + 1, row);
    add_multiple(centre[i] + model.with_intercept[i], with_sum_at_centre.data(), i + 1, row);
    for (Index j = 0; j < i; ++j) model.gram[j][i] = row[j];
  });
  return model;
}

std::vector<DD> ReducedHessian::products_times(const std::vector<DD>& v) const {
  std::vector<DD> out(others_);
  products_.multiply(v.data(), others_, out.data());
  return out;
}

}  // namespace linregc
