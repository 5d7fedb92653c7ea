// The dealer of folds, on classes.
#include <algorithm>

#include "check.h"
#include "moments/dealer.hpp"
#include "runtime/random.hpp"

using namespace linregc;

namespace {

bool is_even(const std::vector<Index>& sizes) {
  const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
  return *most - *least <= 1;
}

void folds_are_even_in_each_class_and_in_all(Index rows, Index folds) {
  constexpr Index kClasses = 4;
  Random random(rows);
  std::vector<std::int32_t> classes(rows);
  // The first classes are rare, and -1 is none.
  for (std::int32_t& each : classes)
    each = static_cast<std::int32_t>(kClasses - 1 - random.below(1 + random.below(kClasses + 1)));
  const std::vector<std::int32_t> dealt = deal_folds_by_class(classes, folds, 7);
  std::vector<Index> sizes(folds);
  std::vector<std::vector<Index>> of_class(kClasses, sizes);
  std::vector<std::int32_t> used_classes;
  std::vector<std::int32_t> used_folds;
  for (Index row = 0; row < rows; ++row) {
    CHECK((dealt[row] == kNoFold) == (classes[row] < 0));
    if (classes[row] < 0) continue;
    ++sizes.at(dealt[row]);
    ++of_class[classes[row]].at(dealt[row]);
    used_classes.push_back(classes[row]);
    used_folds.push_back(dealt[row]);
  }
  CHECK(is_even(sizes));
  CHECK(std::all_of(of_class.begin(), of_class.end(), is_even));
  CHECK(deal_folds_by_class(used_classes, folds, 7) == used_folds);
  CHECK(deal_folds_by_class(classes, folds, 8) != dealt);
}

}  // namespace

int main() try {
  for (const Index rows : {23, 1000, 30'011}) {
    for (const Index folds : {2, 5, 13}) folds_are_even_in_each_class_and_in_all(rows, folds);
  }
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
