#include "effects/shared_weights.hpp"

#include "runtime/switches.hpp"

namespace linregc {

SharedWeights::SharedWeights(const Factors& factors, Index own, Job& job) : own_(factors[own]) {
  const Index rows = length(own_->of_row);
  Index columns = 0;
  for (Index f = 1; f < length(factors); columns += factors[f++]->count()) {
    if (f <= own) continue;
    partners_.push_back({factors[f], columns, {}});
    const Index count = factors[f]->count();
    if (own_->count() * count <= rows && !switches::levels_in_full_columns.is_exceeded_by(count)) {
      full_ += count;
    } else {
      reserve_large(partners_.back().place, rows);
      partners_.back().place.resize(rows);
    }
  }
  first_full_ = columns - full_;
  find_entries(job);
}

void SharedWeights::find_entries(Job& job) {
  const Index sparse_partners = std::count_if(
      partners_.begin(), partners_.end(), [](const Partner& each) { return !each.place.empty(); });
  const bool needs_order =
      sparse_partners > 0 && !std::is_sorted(own_->of_row.begin(), own_->of_row.end());
  const std::vector<Index> order = needs_order ? own_->rows_in_order(job) : std::vector<Index>();
  std::vector<std::int32_t>& columns = matrix_.columns;
  reserve_large(columns, (own_->count() * full_) + (sparse_partners * length(own_->of_row)));
  matrix_.starts.reserve(own_->count() + 1);
  std::vector<Index> latest(first_full_, -1);  // each column's last entry so far
  Ticker tick(job);
  for (Index level = 0, first = 0; level < own_->count(); first += own_->size[level++]) {
    const Index start = length(columns);
    for (Index k = 0; k < full_; ++k) columns.push_back(static_cast<std::int32_t>(first_full_ + k));
    for (Index f = 0; f < sparse_partners; ++f) {
      Partner& partner = partners_[f];
      for (Index k = first; k < first + own_->size[level]; ++k) {
        tick();
        const Index row = needs_order ? order[k] : k;
        const Index col = partner.first_column + partner.levels->of_row[row];
        if (latest[col] < start) {
          latest[col] = length(columns);
          columns.push_back(static_cast<std::int32_t>(col));
        }
        partner.place[row] = static_cast<std::int32_t>(latest[col] - start);
      }
    }
    matrix_.starts.push_back(length(columns));
  }
}

template <class T>
void SharedWeights::add_up(const std::vector<double>& weights, std::vector<T>& values) const {
  if (values.empty()) reserve_large(values, matrix_.entries());
  values.assign(matrix_.entries(), T{});
  for (const Partner& partner : partners_) {
    const bool is_full = partner.place.empty();
    const std::vector<std::int32_t>& place = is_full ? partner.levels->of_row : partner.place;
    const Index offset = is_full ? partner.first_column - first_full_ : 0;
    for (Index row = 0; row < length(place); ++row) {
      const Index at = matrix_.starts[own_->of_row[row]] + offset + place[row];
      values[at] += T{weights.empty() ? 1 : weights[row]};
    }
  }
}
template void SharedWeights::add_up(const std::vector<double>&, std::vector<double>&) const;

SparseRows<DD> SharedWeights::in_double_double(const std::vector<double>& weights) const {
  SparseRows<DD> result{matrix_, {}};
  add_up(weights, result.values);
  return result;
}

}  // namespace linregc
