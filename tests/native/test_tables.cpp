// Tables give what the matrix that they stand for gives, and bad ones are refused.
#include <algorithm>
#include <cstdint>

#include "check.h"
#include "problem.hpp"
#include "refusal.hpp"

namespace {

// Pairs of rows, one above a plane and one as far below. Indices are unsorted, and some repeat.
struct SparseProblem {
  SparseProblem(Index pairs, Index features) : n(2 * pairs), d(features) {
    std::mt19937_64 random(pairs);
    for (Index j = 0; j < d; ++j) coef.push_back(static_cast<double>(random() % 19) - 9);
    for (Index pair = 0; pair < pairs; ++pair) {
      const auto first = static_cast<std::int32_t>(random() % d);
      const std::vector<std::int32_t> columns{first, static_cast<std::int32_t>(pair % d),
                                              static_cast<std::int32_t>(random() % d), first};
      const std::vector<float> row{1, static_cast<float>(1 + (random() % 5)), -2, 0.5};
      for (double target : {2, 8}) {
        for (std::size_t k = 0; k < row.size(); ++k) target += row[k] * coef[columns[k]];
        indices.insert(indices.end(), columns.begin(), columns.end());
        values.insert(values.end(), row.begin(), row.end());
        starts.push_back(static_cast<Index>(values.size()));
        targets.push_back(target);
      }
    }
  }

  [[nodiscard]] linregc::Table table() const {
    const auto count = static_cast<Index>(values.size());
    linregc::Table made(n);
    made.add(
        linregc::Csr{d, {starts.data(), n + 1}, {indices.data(), count}, {values.data(), count}});
    return made;
  }

  Index n;
  Index d;
  std::vector<Index> starts{0};
  std::vector<std::int32_t> indices;
  std::vector<float> values;
  std::vector<double> coef;
  std::vector<double> targets;
};

void sparse_rows_may_be_unsorted_and_repeated() {
  for (const Index d : {3, 70, 3000}) {  // the last is past the cross products
    const SparseProblem problem(10 * d, d);
    const linregc::Table table = problem.table();
    const auto fit = linregc::least_squares(table.view(), {problem.targets.data(), problem.n});
    double worst = std::abs(fit.intercept[0] - 5);
    for (Index j = 0; j < d; ++j) worst = std::max(worst, std::abs(fit.coef[j] - problem.coef[j]));
    CHECK(worst < 1e-9);
    std::vector<double> predicted(problem.n);
    linregc::predict(fit, table.view(), predicted.data());
    CHECK(std::abs(predicted.back() + 3 - problem.targets.back()) < 1e-8);
  }
}

void sparse_indices_out_of_range_are_refused() {
  for (const std::int32_t index : {-1, 70, INT32_MAX}) {
    SparseProblem problem(700, 70);
    problem.indices[1234] = index;
    CHECK(is_refused("index", [&] { (void)problem.table(); }));
  }
  for (const Index start : {Index{-1}, Index{3}, Index{1} << 40}) {
    SparseProblem problem(700, 70);
    problem.starts[100] = start;
    CHECK(is_refused("start", [&] { (void)problem.table(); }));
  }
}

void a_factor_and_exact_integers_are_fitted() {
  const Index n = 6000;
  const Index levels = 30;
  std::vector<std::int64_t> nanoseconds;
  std::vector<std::int16_t> codes;
  std::vector<double> targets;
  for (Index i = 0; i < n; ++i) {
    const Index step = (i / 2) % 97;
    nanoseconds.push_back((std::int64_t{1} << 60) + step);  // float64 cannot tell them apart
    codes.push_back(static_cast<std::int16_t>((i / 2) % levels));
    targets.push_back(static_cast<double>((2 * step) + (7 * Index{codes.back()}) + (i % 2)));
  }
  linregc::Table table(n);
  table.add(linregc::Column(nanoseconds.data(), n)).add(linregc::factor({codes.data(), n}, levels));
  const auto fit = linregc::least_squares(table.view(), {targets.data(), n});
  CHECK(fit.features() == levels && std::abs(fit.coef[0] - 2) < 1e-10);
  CHECK(std::abs(fit.coef[1] - 7) < 1e-9 && std::abs(fit.coef.back() - 203) < 1e-9);

  codes[4321] = levels;
  CHECK(is_refused("4321", [&] { linregc::least_squares(table.view(), {targets.data(), n}); }));
}

}  // namespace

int main() {
  try {
    sparse_rows_may_be_unsorted_and_repeated();
    sparse_indices_out_of_range_are_refused();
    a_factor_and_exact_integers_are_fitted();
  } catch (const std::exception& error) {
    record_check(0, error.what(), 0);
  }
  return report_checks();
}
