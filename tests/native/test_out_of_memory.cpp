// Makes each allocation of each call fail in turn, and then takes the memory away for real.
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

template <class Call>
void throws_at_every_failure(const Call& call) {
  survives_every_failure([&] {
    try {
      call();
    } catch (const std::bad_alloc&) {
      return LINREGC_OUT_OF_MEMORY;
    }
    return LINREGC_OK;
  });
}

void the_cpp_calls_survive() {
  using namespace linregc;
  const Problem p(30, 2, 100, 0);
  std::vector<std::vector<Index>> keys;
  for (const Index levels : {3, 4, 5}) {
    keys.emplace_back(p.n);
    for (Index i = 0; i < p.n; ++i) keys.back()[i] = i % levels;
  }
  std::vector<LeastSquaresOptions> variants(3);
  variants[0].cluster = {keys[0].data(), keys[1].data()};
  variants[1].covariance = Covariance::hac;
  variants[2].absorb = {keys[0].data(), keys[1].data(), keys[2].data()};
  for (const LeastSquaresOptions& options : variants)
    throws_at_every_failure([&] { least_squares(p.X(), p.y(), options); });
  const Uncertainty uncertainty = least_squares(p.X(), p.y()).uncertainty;
  const double R[] = {0, 1, 0};
  throws_at_every_failure([&] { wald_statistic(uncertainty, {R, 1, 3}, {1}); });
  throws_at_every_failure([&] { influence(p.X(), p.y()); });
  throws_at_every_failure(
      [&] { ridge_cv({p.values.data(), 10, 12}, {p.targets.data(), 10}, {1, 10}); });
  throws_at_every_failure([&] {
    rolling_least_squares(p.X(), p.y(), Windows({keys[0].data(), p.n}, keys[2].data(), {{}, 2}),
                          {});
  });
  throws_at_every_failure([&] { anderson_rubin(iv({}, p.y(), p.w(), p.X()).reduced_form); });
  throws_at_every_failure([&] { quantile(p.X(), p.y()); });
  throws_at_every_failure([&] { huber(p.X(), p.y()); });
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
  // Three classes, and then two that the first column separates.
  std::vector<double> classes(keys.begin(), keys.begin() + 99);
  const auto fit_classes = [&] {
    return linregc_logistic(few, linregc_doubles(classes.data(), 99, 1), nullptr, &fit, &message);
  };
  survives_every_failure(fit_classes);
  for (Index i = 0; i < 99; ++i) classes[i] = p.X()(i, 0) > 0 ? 1 : 0;
  survives_every_failure(fit_classes);
  survives_every_failure([&] {
    return linregc_probabilities({p.coef.data(), signs.data(), 1, p.d}, few, nullptr, out.data(),
                                 &message);
  });
  survives_every_failure([&] {
    const linregc_details* details = nullptr;
    linregc_fit with_details = fit;
    with_details.details = &details;
    const linregc_status status =
        linregc_least_squares(few, labels, nullptr, &with_details, &message);
    CHECK((details != nullptr) == (status == LINREGC_OK));
    linregc_details_free(details);
    return status;
  });
  the_cpp_calls_survive();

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
