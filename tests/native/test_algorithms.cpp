// Every kernel through the C++ API, against answers known by construction and plain loops. It runs
// where the Python tests cannot: under sanitizers and emulators, and at other vector widths.
#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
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
  RidgeCvOptions whole_pairs;
  whole_pairs.shuffle = false;
  CHECK(is_close(ridge_cv(p.X(), p.y(), {1e9, 0}, whole_pairs).cv_error[1], Problem::kMeanSquare,
                 1e-6));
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

// With one feature of 0 or 1, the fit gives each class its share of the rows on each side.
void logistic_regression_finds_the_shares(const std::vector<int>& at_zero,
                                          const std::vector<int>& at_one, int copies) {
  const auto classes = static_cast<Index>(at_zero.size());
  std::vector<double> x;
  std::vector<Index> y;
  for (int copy = 0; copy < copies; ++copy) {
    for (Index k = 0; k < classes; ++k) {
      x.insert(x.end(), at_zero[k], 0.0);
      x.insert(x.end(), at_one[k], 1.0);
      y.resize(x.size(), k);
    }
  }
  const auto n = static_cast<Index>(x.size());
  LogisticOptions options;
  options.threads = 2;
  const LogisticFit fit = logistic({x.data(), n}, {y.data(), n}, options);
  CHECK(fit.converged && !fit.separated && fit.targets() == (classes == 2 ? 1 : classes));
  options.threads = 1;
  CHECK(logistic({x.data(), n}, {y.data(), n}, options).coef == fit.coef);

  double log_likelihood = 0;
  double reciprocals = 0;
  std::vector<double> found(classes);
  for (const int side : {0, 1}) {
    const std::vector<int>& counts = side == 0 ? at_zero : at_one;
    predict_probabilities(fit, {&side, 1}, found.data());
    for (Index k = 0; k < classes; ++k) {
      const double share = counts[k] / std::accumulate(counts.begin(), counts.end(), 0.0);
      CHECK(is_close(found[k], share, 1e-10));
      log_likelihood += copies * counts[k] * std::log(share);
      reciprocals += 1.0 / (copies * counts[k]);
    }
  }
  CHECK(is_close(fit.log_likelihood[0], log_likelihood, 1e-12));
  if (classes == 2) {
    CHECK(is_close(fit.coef_stderr[0], std::sqrt(reciprocals), 1e-8));  // Woolf's formula
  } else {
    CHECK(std::abs(std::accumulate(fit.coef.begin(), fit.coef.end(), 0.0)) < 1e-12);
  }
}

void logistic_regression_names_the_column_that_separates() {
  // Where the second column is 1, so is the class. Elsewhere the odds are 1 to 2, and then 2 to 1.
  const int X[] = {0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1};
  const int y[] = {0, 0, 1, 0, 1, 1, 1, 1};
  const LogisticFit fit = logistic({X, 8, 2}, {y, 8});
  CHECK(fit.separated && !fit.converged && !fit.warning.empty());
  CHECK(fit.separating_columns == std::vector<Index>{1} && std::isnan(fit.coef_stderr[1]));
  CHECK(is_close(fit.coef[0], std::log(4.0), 1e-6));
}

// A problem of one feature, for which the textbooks have formulas.
struct Line : Problem {
  explicit Line(Index pairs)
      : Problem(pairs, 1, 100, 50),
        rows(static_cast<double>(n)),
        mean(std::accumulate(values.begin(), values.end(), 0.0) / rows),
        variance(kMeanSquare * rows / (rows - 2)) {
    for (const double x : values) squares += (x - mean) * (x - mean);
  }

  [[nodiscard]] double residual(Index i) const {
    return targets[i] - kIntercept - (coef[0] * values[i]);
  }
  // The row's part in the error of the slope.
  [[nodiscard]] double score(Index i) const { return residual(i) * (values[i] - mean) / squares; }

  double rows;
  double mean;
  double variance;
  double squares = 0;
};

void clustered_errors_follow_the_plain_loop(const Line& p) {
  constexpr Index kClusters = 7;
  std::vector<Index> keys(p.n);
  std::array<double, kClusters> sums{};
  for (Index i = 0; i < p.n; ++i) {
    keys[i] = i % kClusters;
    sums[keys[i]] += p.score(i);
  }
  const double variance = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) *
                          kClusters / (kClusters - 1) * (p.rows - 1) / (p.rows - 2);
  LeastSquaresOptions options;
  options.threads = 2;
  options.cluster = {keys.data()};
  const LeastSquaresFit fit = least_squares(p.X(), p.y(), options);
  CHECK(fit.clusters == std::vector<Index>{kClusters});
  CHECK(is_close(fit.coef_stderr[0], std::sqrt(variance), 1e-10));
}

void newey_west_errors_follow_the_plain_loop(const Line& p) {
  LeastSquaresOptions options;
  options.threads = 2;
  options.covariance = Covariance::hac;
  options.lags = 3;
  double variance = 0;
  for (Index i = 0; i < p.n; ++i) {
    for (Index j = std::max<Index>(0, i - 3); j <= std::min(p.n - 1, i + 3); ++j)
      variance += (1 - (static_cast<double>(std::abs(i - j)) / 4)) * p.score(i) * p.score(j);
  }
  variance *= p.rows / (p.rows - 2);
  CHECK(is_close(least_squares(p.X(), p.y(), options).coef_stderr[0], std::sqrt(variance), 1e-10));
}

void walds_statistic_is_the_rise_in_squares(const Line& p) {
  const Uncertainty uncertainty = least_squares(p.X(), p.y()).uncertainty;
  const double both[] = {1, 0, 0, 1};
  const double slope[] = {0, 1};
  double rise = 0;
  for (const double x : p.values) rise += (3 - (2 * x)) * (3 - (2 * x));
  CHECK(is_close(wald_statistic(uncertainty, {both, 2, 2}, {3, -2}), rise / p.variance, 1e-12));
  CHECK(
      is_close(wald_statistic(uncertainty, {slope, 1, 2}, {2}), 4 * p.squares / p.variance, 1e-12));
}

void influence_follows_the_formulas(const Line& p) {
  const Influence found = influence(p.X(), p.y());
  for (Index i = 0; i < p.n; ++i) {
    const double e = p.residual(i);
    const double h = (1 / p.rows) + ((p.values[i] - p.mean) * (p.values[i] - p.mean) / p.squares);
    const double without = ((Problem::kMeanSquare * p.rows) - (e * e / (1 - h))) / (p.rows - 3);
    CHECK(is_close(found.residual[i], e, 1e-12) && is_close(found.leverage[i], h, 1e-12));
    CHECK(is_close(found.studentized[i], e / std::sqrt(without * (1 - h)), 1e-12));
    CHECK(
        is_close(found.cooks_distance[i], e * e * h / (2 * p.variance * (1 - h) * (1 - h)), 1e-12));
  }
}

void three_factors_are_absorbed(Problem p) {
  const std::array<Index, 3> levels{5, 7, 11};
  std::array<std::vector<Index>, 3> keys;
  LeastSquaresOptions options;
  options.threads = 2;
  for (int f = 0; f < 3; ++f) {
    for (Index i = 0; i < p.n; ++i) {
      keys[f].push_back(i / 2 % levels[f]);
      p.targets[i] += static_cast<double>((f + 1) * keys[f][i]);
    }
    options.absorb.push_back(keys[f].data());
  }
  const LeastSquaresFit fit = least_squares(p.X(), p.y(), options);
  CHECK(p.is_solved_by(fit.coef.data(), 1e-12));
  CHECK(is_close(fit.in_sample_error[0], Problem::kMeanSquare, 1e-10));
  CHECK(fit.degrees_of_freedom == p.n - p.d - (5 + 7 + 11 - 2));
  for (int f = 0; f < 3; ++f) {
    const std::vector<double>& effects = fit.effects.at(f).values;
    CHECK(is_close(effects.at(4) - effects.at(0), 4 * (f + 1), 1e-9));
  }
}

// Each row has three ones, in columns that it shares only with a twin in the other fold. So it is
// predicted as 3 / (3 + alpha) of its twin's target. Those are 1 in one fold, and 2 in the other.
void wide_ridge_is_cross_validated() {
  constexpr Index kTwins = 20;
  constexpr Index n = 2 * kTwins;
  constexpr Index d = 3 * kTwins;
  std::vector<double> X(n * d);
  for (Index i = 0; i < n; ++i) std::fill_n(&X[(i * d) + (3 * (i % kTwins))], 3, 1.0);
  std::vector<double> y(kTwins, 1.0);
  y.resize(n, 2.0);
  RidgeCvOptions options;
  options.folds = 2;
  options.shuffle = false;
  options.fit_intercept = false;
  const std::vector<double> alphas{0.01, 0.75, 9};
  const RidgeCvFit fit = ridge_cv({X.data(), n, d}, {y.data(), n}, alphas, options);
  for (int a = 0; a < 3; ++a) {
    const double s = 3 / (3 + alphas[a]);
    CHECK(is_close(fit.cv_error[a], (std::pow(1 - (2 * s), 2) + std::pow(2 - s, 2)) / 2, 1e-12));
  }
  CHECK(fit.alpha == 0.75);
  for (Index j = 0; j < d; ++j) CHECK(is_close(fit.coef[j], 3 / 6.75, 1e-12));
}

// The rows of a pair share a group and a time, so every window holds whole pairs.
void windows_keep_to_their_group_and_duration(Problem p) {
  constexpr Index kDuration = 150;
  std::vector<Index> keys(p.n);
  std::vector<Index> times(p.n);
  for (Index i = 0; i < p.n; ++i) {
    keys[i] = i / 2 % 3;
    times[i] = i / 2 * 389 % 1009;  // uneven, and out of order
    p.targets[i] += static_cast<double>(10 * keys[i]);
  }
  std::vector<double> coef(p.n * p.d);
  std::vector<double> intercept(p.n);
  std::vector<Index> n_samples(p.n);
  ManyFits out;
  out.coef = coef.data();
  out.intercept = intercept.data();
  out.n_samples = n_samples.data();
  rolling_least_squares(p.X(), p.y(), Windows({keys.data(), p.n}, times.data(), {{}, kDuration}),
                        out);
  for (Index i = 0; i < p.n; ++i) {
    Index rows = 0;
    for (Index j = 0; j < p.n; ++j) {
      if (keys[j] == keys[i] && times[j] <= times[i] && times[j] > times[i] - kDuration) ++rows;
    }
    CHECK(n_samples[i] == rows);
    if (rows <= 2 * p.d) continue;
    CHECK(p.is_solved_by(&coef[i * p.d], 1e-12));
    CHECK(is_close(intercept[i], Problem::kIntercept + static_cast<double>(10 * keys[i]), 1e-9));
  }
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
  for (const int copies : {1, 5000}) {
    logistic_regression_finds_the_shares({3, 1}, {2, 5}, copies);
    logistic_regression_finds_the_shares({1, 2, 4}, {3, 2, 1}, copies);
  }
  logistic_regression_names_the_column_that_separates();
  clustered_errors_follow_the_plain_loop(Line(20'000));
  newey_west_errors_follow_the_plain_loop(Line(20'000));
  walds_statistic_is_the_rise_in_squares(Line(150));
  influence_follows_the_formulas(Line(150));
  three_factors_are_absorbed({4003, 3, 100, 0});
  wide_ridge_is_cross_validated();
  windows_keep_to_their_group_and_duration({400, 2, 100, 0});
  callers_may_run_at_once_and_cancel();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
