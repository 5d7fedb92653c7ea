// Makes each allocation of each C call fail in turn, and then takes the memory away for real.
#include <linregc/linregc.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdlib>
#include <limits>

#include "check.h"
#include "problem.hpp"

namespace {

constexpr long kNever = std::numeric_limits<long>::max();
std::atomic<long> allocations_left{kNever};
std::atomic<long> live{0};

template <class Call>
void survives_every_failure(const Call& call) {
  linregc_status status = LINREGC_OUT_OF_MEMORY;
  long allowed = 0;
  for (; status == LINREGC_OUT_OF_MEMORY; ++allowed) {
    const long before = live;
    allocations_left = allowed;
    status = call();
    allocations_left = kNever;
    CHECK(live == before);
  }
  CHECK(status == LINREGC_OK && allowed > 1);
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* memory = allocations_left-- > 0 ? std::malloc(size + 1) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  ++live;
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live;
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

int main() try {
  const Problem p(15'000, 8, 300, 0);
  std::vector<double> signs;
  std::vector<Index> keys;
  for (const double target : p.targets) {
    signs.push_back(target > 0 ? 1 : -1);
    keys.push_back(static_cast<Index>(keys.size() % 3));
  }
  std::vector<double> out(p.values.size());
  const linregc_matrix X = linregc_doubles(p.values.data(), p.n, p.d);
  const linregc_matrix y = linregc_doubles(p.targets.data(), p.n, 1);
  const linregc_matrix few = linregc_doubles(p.values.data(), 99, p.d);
  const linregc_matrix labels = linregc_doubles(signs.data(), 99, 1);
  linregc_message message;
  linregc_fit fit;
  linregc_fit_init(&fit, sizeof fit);
  linregc_fits fits;
  linregc_fits_init(&fits, sizeof fits);
  linregc_least_squares_options options;
  linregc_least_squares_init(&options, sizeof options);
  options.threads = 2;
  linregc_classifier_options short_run;
  linregc_perceptron_init(&short_run, sizeof short_run);
  short_run.max_updates = 20;

  survives_every_failure([&] { return linregc_least_squares(X, y, &options, &fit, &message); });
  survives_every_failure([&] {
    return linregc_least_squares(linregc_doubles(p.values.data(), 99, 200), labels, nullptr, &fit,
                                 &message);
  });
  survives_every_failure([&] {
    return linregc_least_squares({p.values.data(), LINREGC_FLOAT64, 99, 2, 1, 0}, labels, nullptr,
                                 &fit, &message);
  });
  survives_every_failure([&] {
    return linregc_gradient_descent(linregc_doubles(p.values.data(), 99, 2), labels, nullptr, &fit,
                                    &message);
  });
  survives_every_failure(
      [&] { return linregc_perceptron(few, labels, &short_run, &fit, &message); });
  short_run.refine = 2;
  survives_every_failure([&] { return linregc_pocket(few, labels, &short_run, &fit, &message); });
  survives_every_failure([&] {
    return linregc_predict(X, linregc_doubles(p.coef.data(), 1, p.d), signs.data(), nullptr, 2,
                           out.data(), &message);
  });
  survives_every_failure([&] {
    return linregc_grouped_least_squares(few, labels, keys.data(), nullptr, &fits, &message);
  });
  survives_every_failure(
      [&] { return linregc_rolling_least_squares(few, labels, 20, nullptr, &fits, &message); });
  survives_every_failure([&] {
    linregc_accumulator* sum = nullptr;
    linregc_accumulator* copy = nullptr;
    auto size = static_cast<Index>(out.size());
    linregc_status status = linregc_accumulator_create(nullptr, 0, &sum, &message);
    if (status == LINREGC_OK)
      status = linregc_accumulator_update(sum, few, labels, nullptr, &message);
    if (status == LINREGC_OK) status = linregc_accumulator_export(sum, out.data(), &size, &message);
    if (status == LINREGC_OK)
      status = linregc_accumulator_create(out.data(), size, &copy, &message);
    if (status == LINREGC_OK) status = linregc_accumulator_merge(sum, copy, &message);
    if (status == LINREGC_OK) status = linregc_accumulator_solve(sum, nullptr, &fit, &message);
    linregc_accumulator_free(sum);
    linregc_accumulator_free(copy);
    return status;
  });

  const rlimit limit{rlim_t{256} << 20, rlim_t{256} << 20};
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
  const linregc_matrix square{p.values.data(), LINREGC_FLOAT64, 6000, 5000, 1, 1};
  CHECK(linregc_least_squares(square, linregc_doubles(signs.data(), 6000, 1), &options, &fit,
                              &message) == LINREGC_OUT_OF_MEMORY);
  CHECK(linregc_least_squares(X, y, &options, &fit, &message) == LINREGC_OK);
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
