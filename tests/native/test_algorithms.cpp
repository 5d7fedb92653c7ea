// Every kernel through the C++ API, against answers known by construction and plain loops. It runs
// where the Python tests cannot: under sanitizers and emulators, and at other vector widths.
#include <algorithm>
#include <array>
#include <limits>
#include <thread>

#include "check.h"
#include "problem.hpp"

using namespace linregc;

namespace {

template <class T>
std::vector<T> transposed(const Problem& p) {
  std::vector<T> columns;
  for (Index j = 0; j < p.d; ++j) {
    for (Index i = 0; i < p.n; ++i) columns.push_back(static_cast<T>(p.X()(i, j)));
  }
  return columns;
}

bool is_close(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::abs(b);
}

void least_squares_is_exact_on_every_path_and_layout(const Problem& p, bool fits_float) {
  const std::vector<double> columns = transposed<double>(p);
  const std::vector<float> narrow(p.values.begin(), p.values.end());
  const std::vector<float> narrow_columns = transposed<float>(p);
  std::vector<MatrixView> layouts{p.X(), {columns.data(), p.n, p.d, 1, p.n}};
  if (fits_float)
    layouts.insert(layouts.end(),
                   {{narrow.data(), p.n, p.d}, {narrow_columns.data(), p.n, p.d, 1, p.n}});
  for (const MatrixView& X : layouts) {
    LeastSquaresOptions options;
    options.threads = 3;
    if (X.row_stride == 1) options.sample_weight = p.w();
    const LeastSquaresFit fit = least_squares(X, p.y(), options);
    CHECK(p.is_solved_by(fit.coef.data(), 1e-13) && fit.rank == p.d);
    CHECK(is_close(fit.in_sample_error[0], Problem::kMeanSquare, 1e-8));

    // All residuals are equally large, so HC1 is the classical covariance.
    options.covariance = Covariance::hc1;
    if (!options.sample_weight.given())
      CHECK(is_close(least_squares(X, p.y(), options).coef_stderr[0], fit.coef_stderr[0], 1e-8));
    CHECK(is_close(evaluate({p.coef, {Problem::kIntercept}}, X, p.y()).mean_squared_error,
                   Problem::kMeanSquare, 1e-14));
    std::vector<double> scores(p.n);
    predict({p.coef, {Problem::kIntercept}}, X, scores.data(), options);
    CHECK(std::equal(scores.begin(), scores.end(), p.targets.begin(),
                     [](double a, double b) { return std::abs(a - b) == 3; }));
  }
}

// In double-double, a pivot starts threads once the columns left times those taken reach 50,000.
void a_factor_on_several_threads_has_the_bits_of_one() {
  const Problem p(520, 470, 100, 0);
  Accumulator rows;
  rows.update(p.X(), p.y());
  SolveOptions options;
  options.threads = 3;
  const LeastSquaresFit fit = rows.solve(options);
  options.threads = 1;
  CHECK(p.is_solved_by(fit.coef.data(), 1e-13));
  CHECK(rows.solve(options).coef_stderr == fit.coef_stderr);
}

void dependent_and_wide_data_get_the_least_norm() {
  const Problem p(20'000, 1, 100, 7);
  const LeastSquaresFit tied = least_squares({p.values.data(), p.n, 2, 1, 0}, p.y());
  CHECK(tied.rank == 1 && !tied.warning.empty());
  CHECK(is_close(tied.coef[0], p.coef[0] / 2, 1e-14) &&
        is_close(tied.coef[1], p.coef[0] / 2, 1e-14));

  // The least-norm solution is the one that is a combination of the centred rows.
  const Problem wide(9, 3000, 100, 1000);
  std::vector<double> coef(wide.d);
  for (Index j = 0; j < wide.d; ++j) coef[j] = wide.X()(0, j) - wide.X()(2, j);
  std::vector<double> y(wide.n);
  predict({coef, {1}}, wide.X(), y.data());
  for (const Index step : {1, 2}) {  // with and without repeated rows
    const LeastSquaresFit fit =
        least_squares({wide.values.data(), wide.n / step, wide.d, step * wide.d, 1},
                      {y.data(), wide.n / step, 1, step, 1});
    CHECK(fit.rank == 8 && std::equal(coef.begin(), coef.end(), fit.coef.begin(),
                                      [](double a, double b) { return std::abs(a - b) < 1e-12; }));
  }
  CHECK(gradient_descent({wide.values.data(), wide.n, wide.d}, {y.data(), wide.n}).in_sample_error <
        1e-4);
}

void gradient_descent_follows_the_plain_loop() {
  const Problem p(150, 9, 5, 1);
  GradientDescentOptions options;
  options.learning_rate = 0.01;
  options.max_epochs = 40;
  std::vector<double> w(p.d + 1);
  for (Index epoch = 0; epoch < options.max_epochs; ++epoch) {
    std::vector<double> next = w;
    for (Index i = 0; i < p.n; ++i) {
      double r = w[p.d] - p.targets[i];
      for (Index j = 0; j < p.d; ++j) r += w[j] * p.X()(i, j);
      for (Index j = 0; j <= p.d; ++j)
        next[j] -= 0.01 * r * (j < p.d ? p.X()(i, j) : 1) / static_cast<double>(p.n);
    }
    w = next;
  }
  const GradientDescentFit fit = gradient_descent(p.X(), p.y(), options);
  CHECK(is_close(fit.coef[0], w[0], 1e-9) && is_close(fit.intercept[0], w[p.d], 1e-9));
  CHECK(p.is_solved_by(gradient_descent(p.X(), p.y()).coef.data(), 1e-8));
}

std::pair<std::vector<double>, std::vector<double>> plain_pla_and_pocket(const Problem& p,
                                                                         Index updates) {
  const Index d = p.d;
  std::vector<double> w(d + 1);
  const auto score = [&](Index i) {
    double sum = 0;
    for (Index j = 0; j < d; ++j) sum += w[j] * p.X()(i, j);
    return sum + w[d];
  };
  std::vector<double> best;
  Index fewest = p.n + 1;
  for (Index update = 0, i = 0;; ++update, i = (i + 1) % p.n) {
    Index errors = 0;
    for (Index row = 0; row < p.n; ++row)
      errors += (score(row) > 0) != (p.targets[row] > 0) ? 1 : 0;
    if (errors < fewest) {
      fewest = errors;
      best = w;
    }
    if (update == updates) return {w, best};
    while (p.targets[i] * score(i) > 0) i = (i + 1) % p.n;
    for (Index j = 0; j <= d; ++j) w[j] += p.targets[i] * (j < d ? p.X()(i, j) : 1);
  }
}

void classifiers_follow_the_plain_loop(Index pairs, Index d) {
  Problem p(pairs, d, 3, 0);
  for (double& x : p.values) x *= 0.1;  // ties that only rounding breaks
  for (double& y : p.targets) y = y > 0 ? 1 : -1;
  const auto [w, best] = plain_pla_and_pocket(p, 300);
  const auto run = [&](auto options, const auto& algorithm) {
    options.max_updates = 300;
    options.order = Order::cyclic;
    options.start = Start::zeros;
    options.standardize = false;
    options.threads = 3;
    ClassifierFit fit = algorithm(p.X(), p.y(), options);
    fit.coef.push_back(fit.intercept[0]);
    return fit.coef;
  };
  CHECK(run(PerceptronOptions(), perceptron) == w);
  CHECK(run(PocketOptions(), pocket) == best);
  PocketOptions refined;
  refined.refine = 5;
  CHECK(pocket(p.X(), p.y(), refined).in_sample_error <= pocket(p.X(), p.y()).in_sample_error);
}

// The weights that tests/reference/textbook.py gives on these rows, which every platform must
// match.
void standardised_classifiers_give_the_same_bits_everywhere() {
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 0; i < 101; ++i) {
    x.insert(x.end(), {(i * 37 % 101) / 7.0, 1990 + ((i * i % 23) / 3.0)});
    y.push_back(((i * 37 % 101) > (2 * (i * i % 23)) + 20) != (i % 9 == 0) ? 1 : -1);
  }
  PocketOptions options;
  options.start = Start::zeros;
  const ClassifierFit kept = pocket({x.data(), 101, 2}, {y.data(), 101}, options);
  CHECK(kept.coef == std::vector<double>({0.4941176470588234, -0.35924429827725635}));
  PerceptronOptions limited;
  limited.max_updates = 1000;
  const ClassifierFit last = perceptron({x.data(), 101, 2}, {y.data(), 101}, limited);
  CHECK(last.coef == std::vector<double>({0.1729411764705909, -1.2041863558079197e-13}));
}

void many_fits_are_each_exact(const Problem& p) {
  std::vector<double> coef(p.n * p.d);
  ManyFits out;
  out.coef = coef.data();
  ManyFitsOptions options;
  options.threads = 3;
  for (const Index window : {60, 700}) {
    rolling_least_squares(p.X(), p.y(), window, out, options);
    CHECK(std::isnan(coef[(window - 2) * p.d]));
    for (Index end = window - 1; end < p.n; end += 2)
      CHECK(p.is_solved_by(&coef[end * p.d], 1e-11));
  }
  std::vector<Index> keys(p.n);
  for (Index i = 0; i < p.n; ++i) keys[i] = i < 2000 ? -1 : i / 2 % 131;
  const Groups groups(keys.data(), p.n);
  options.sample_weight = p.w();
  grouped_least_squares(p.X(), p.y(), groups, out, options);
  for (Index g = 0; g < groups.count(); ++g) CHECK(p.is_solved_by(&coef[g * p.d], 1e-11));
  CHECK(is_close(ridge_cv(p.X(), p.y(), {1e9, 0}).cv_error[1], Problem::kMeanSquare, 1e-6));
}

void an_accumulator_is_exact_and_refuses_a_damaged_state() {
  const Problem p(500, 3, 100'000, 1e9);
  Accumulator sum;
  for (Index row = 0; row < p.n; row += 125) {
    Accumulator part;
    part.update({&p.values[row * p.d], 125, p.d}, {&p.targets[row], 125});
    sum.merge(part);
  }
  const std::vector<double> state = sum.export_state();
  const auto size = static_cast<Index>(state.size());
  CHECK(p.is_solved_by(Accumulator::import_state(state.data(), size).solve().coef.data(), 1e-13));

  const auto is_refused = [](const std::vector<double>& damaged) {
    try {
      return Accumulator::import_state(damaged.data(), static_cast<Index>(damaged.size()))
          .solve()
          .coef.empty();
    } catch (const InputError&) {
      return true;
    }
  };
  for (Index cut = 0; cut < size; ++cut) CHECK(is_refused({state.begin(), state.begin() + cut}));
  constexpr double kInf = std::numeric_limits<double>::infinity();
  constexpr std::array<double, 12> kWrong{0,   -1,     0.5,  2,     7,    1e3,
                                          1e7, 0x1p31, 1e19, 1e200, kInf, -kInf};
  std::mt19937_64 random(size);
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<double> damaged = state;
    for (int change = 0; change <= trial % 3; ++change) {
      damaged[random() % (trial % 2 == 0 ? 4 : size)] = kWrong[random() % kWrong.size()];
    }
    const bool refused = is_refused(damaged);  // other damage may go unseen, but must do no harm
    if (!std::equal(state.begin(), state.begin() + 3, damaged.begin())) CHECK(refused);
  }
}

void callers_may_run_at_once_and_cancel() {
  const Problem p(30'000, 9, 100, 0);
  LeastSquaresOptions options;
  options.threads = 2;
  std::array<LeastSquaresFit, 2> fits;
  std::thread other([&] { fits[0] = least_squares(p.X(), p.y(), options); });
  fits[1] = least_squares(p.X(), p.y(), options);
  other.join();
  CHECK(fits[0].coef == fits[1].coef);

  options.progress = [](Index /*done*/, Index /*total*/) { return false; };
  const Index endless = Index{1} << 44;
  bool cancelled = false;
  try {
    least_squares({p.values.data(), endless, p.d, 0, 1}, {p.targets.data(), endless, 1, 0, 1},
                  options);
  } catch (const Cancelled&) {
    cancelled = true;
  }
  CHECK(cancelled);
}

}  // namespace

int main() try {
  try {
    printf("on %s\n", instruction_set());
  } catch (const InputError& lacking) {
    printf("%s\n", lacking.what());
    return 77;
  }
  for (const Index d : {1, 2, 5, 14}) {
    for (const Index pairs : {31, 4003}) {
      least_squares_is_exact_on_every_path_and_layout({pairs, d, 100, 1e6}, true);
      least_squares_is_exact_on_every_path_and_layout({pairs, d, 300, 0}, true);
      least_squares_is_exact_on_every_path_and_layout({pairs, d, 1'000'000'000, 4e9}, false);
    }
  }
  least_squares_is_exact_on_every_path_and_layout({1003, 45, 100, 1e6}, true);
  const Problem broad(450, 390, 100, 0);
  CHECK(broad.is_solved_by(least_squares(broad.X(), broad.y()).coef.data(), 1e-13));
  a_factor_on_several_threads_has_the_bits_of_one();
  dependent_and_wide_data_get_the_least_norm();
  gradient_descent_follows_the_plain_loop();
  classifiers_follow_the_plain_loop(41, 2);
  classifiers_follow_the_plain_loop(5000, 7);
  standardised_classifiers_give_the_same_bits_everywhere();
  many_fits_are_each_exact({6000, 3, 1000, 1e9});
  an_accumulator_is_exact_and_refuses_a_damaged_state();
  callers_may_run_at_once_and_cancel();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
