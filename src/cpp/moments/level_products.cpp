#include "moments/level_products.hpp"

namespace linregc {

DD LevelProducts::cross(Index level, Index place) const {
  const std::int32_t* const end = places.data() + starts[level + 1];
  const std::int32_t* const found = std::lower_bound(places.data() + starts[level], end, place);
  if (found == end || *found != place) return {};
  return {high[found - places.data()], low[found - places.data()]};
}

// The low parts are so small that float64 is enough for their products.
std::vector<DD> LevelProducts::times(const std::vector<DD>& by_place) const {
  const auto& sparse = kernels::active<kernels::SparseKernels>();
  std::vector<double> hi(range.count);
  std::vector<double> lo(range.count);
  sparse.multiply(with_values(low), high_parts(by_place).data(), hi.data());
  sparse.multiply_exactly(with_values(high), by_place.data(), {hi.data(), lo.data()});
  std::vector<DD> products(range.count);
  for (Index level = 0; level < range.count; ++level) products[level] = {hi[level], lo[level]};
  return products;
}

std::vector<DD> LevelProducts::transposed_times(const std::vector<DD>& by_level) const {
  const auto& sparse = kernels::active<kernels::SparseKernels>();
  std::vector<double> hi = high_parts(by_level);
  std::vector<double> lo(range.count);
  for (Index level = 0; level < range.count; ++level) lo[level] = by_level[level].lo;
  std::vector<DD> products(origin.size());
  std::vector<double> of_low(origin.size());
  sparse.add_transposed_exactly(with_values(high), {hi.data(), lo.data()}, products.data());
  sparse.add_transposed(with_values(low), hi.data(), of_low.data());
  for (Index place = 0; place < length(products); ++place) products[place] += DD{of_low[place]};
  return products;
}

void LevelProducts::append(DD sum, DD square, std::vector<DD>& by_place) {
  if (starts.empty()) starts.push_back(0);
  sums.push_back(sum);
  squares.push_back(square);
  for (Index place = 0; place < length(by_place); ++place) {
    if (by_place[place].hi == 0) continue;
    places.push_back(static_cast<std::int32_t>(place));
    high.push_back(by_place[place].hi);
    low.push_back(by_place[place].lo);
    by_place[place] = {};
  }
  starts.push_back(length(places));
}

}  // namespace linregc
