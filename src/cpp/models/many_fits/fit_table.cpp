#include "models/many_fits/fit_table.hpp"

#include "data/checks.hpp"
#include "kernels/simd.hpp"
#include "models/least_squares/least_squares.hpp"
#include "moments/squared_loss.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// The lanes do not rescale a penalty, so its square must stay well within double-double's range.
constexpr double kMaxLanePenalty = 0x1p300;
// About a millisecond of work.
constexpr Index kRowsBetweenChecks = 65'536;

template <class T>
void copy_to(T* out, Index fit, const std::vector<T>& values) {
  if (out != nullptr) std::copy(values.begin(), values.end(), out + (fit * length(values)));
}

// Calls visit(array, its entries for each fit) for those that are wanted.
template <class Visit>
void for_each_array(const ManyFits& out, const Dataset& data, const Visit& visit) {
  const auto if_wanted = [&](auto* array, Index size) {
    if (array != nullptr) visit(array, size);
  };
  const Index targets = data.y.cols();
  if_wanted(out.coef, targets * data.X.cols());
  if_wanted(out.coef_stderr, targets * data.X.cols());
  if_wanted(out.intercept, targets);
  if_wanted(out.intercept_stderr, targets);
  if_wanted(out.r2, targets);
  if_wanted(out.sigma, targets);
  if_wanted(out.n_samples, 1);
  if_wanted(out.rank, 1);
  if_wanted(out.degrees_of_freedom, 1);
}

}  // namespace

FitTable::FitTable(const Design& X, const Design& y, std::optional<Index> window,
                   const ManyFits& out, const ManyFitsOptions& options, Job& running)
    : data(X, y, options.sample_weight),
      job(running),
      min_rows(options.min_rows.value_or(
          std::min(window.value_or(X.cols() + 1), X.cols() + (options.fit_intercept ? 1 : 0)))),
      out_(out),
      missing_(options.missing),
      blocks_(divide_up(data.rows(), kernels::kBlockRows)) {
  require_some_rows(X);
  require_parameters(X.cols(), options.fit_intercept);
  require_non_negative("alpha", options.alpha);
  require_option(min_rows >= 1, "min_rows", real(min_rows), "at least 1");
  require_option(min_rows <= window.value_or(min_rows), "min_rows", real(min_rows),
                 "at most the window");
  require_option(missing_ <= Missing::drop, "missing", static_cast<int>(missing_), "raise or drop");
  if (options.covariance > Covariance::hc3 && options.covariance != Covariance::automatic)
    throw InputError("covariance must be classical, or hc0 to hc3, for many fits at once");
  set_weight_kind(options.weight_kind, data, job);
  Index first_weighted = 0;
  while (first_weighted < X.rows() && data.weight(first_weighted) == 0) ++first_weighted;
  require_some_weight(X.rows() - first_weighted);
  regression_ = ridge_options(options.alpha, options.fit_intercept);
  regression_.covariance = options.covariance;

  const Index d = X.cols();
  const Index p = data.columns();
  // Even, so that the root of the weights' scale is a power of two as well.
  scaling.weight_exponent =
      typical_exponent(X.rows(), [&](Index row) { return data.weight(row); }) / 2 * 2;
  for (Index j = 0; j < p; ++j) {
    scaling.exponent.push_back(typical_exponent(data, j));
    scale_.push_back(scaling.scale(j));
    epsilon_.push_back(j < d ? X.epsilon(j) : std::max(kEpsilon, y.epsilon(j - d)));
  }
  for (Index t = d; t < p; ++t) {
    for (Index j = 0; j <= d; ++j)
      units_.push_back(times_two_to(1.0, scaling.exponent[t] - (j < d ? scaling.exponent[j] : 0)));
  }
  // The kernel knows ridge by this pointer, so it has an entry even without features.
  penalty_ = Penalty(options.alpha, scaling.exponent, scaling.weight_exponent, d + 1);
  can_batch = largest_of(penalty_.size.data(), d) < kMaxLanePenalty;
  suits_lanes = !switches::work_in_lanes.is_exceeded_by(square(real(d)) * real(p));
  problem.features = d;
  problem.columns = p;
  problem.fit_intercept = options.fit_intercept;
  problem.weighted = data.weighted();
  problem.has_frequencies = data.has_frequencies;
  problem.has_low_parts = data.has_long_integers();
  problem.weight_scale = times_two_to(1.0, -scaling.weight_exponent);
  problem.scale = scale_.data();
  problem.epsilon = epsilon_.data();
  problem.penalty = options.alpha > 0 ? penalty_.size.data() : nullptr;
  // A record starts with the products, each of which has a high part and a low one.
  problem.row_count_at = 2 * SymmetricMatrix::entries(p + 1, d + 1);
  problem.magnitudes_at = problem.row_count_at + 1;
  problem.rounded_at = problem.magnitudes_at + p;
  problem.record_size = problem.rounded_at + d;
}

void FitTable::require_rows(const char* name, Index rows) const {
  if (rows == data.rows()) return;
  throw InputError("X has " + std::to_string(data.rows()) + " rows, but " + name + " has " +
                   std::to_string(rows) + "; their lengths must match");
}

void FitTable::find_usable_rows(Index block) {
  const Index first = block * kernels::kBlockRows;
  const Index count = std::min(kernels::kBlockRows, data.rows() - first);
  std::array<double, kernels::kBlockRows> weights{};
  data.read_weights(first, count, weights.data());
  const std::vector<double> zeros(data.columns());
  for (const Design* view : {&data.X, &data.y}) {
    for_each_nonfinite_row(*view, first, count, zeros, [&](Index row) {
      if (weights[row - first] != 0) weights[row - first] = kNaN;
    });
  }
  for (Index word = 0; word < kernels::kBlockRows / 64; ++word) {
    std::uint64_t bits = 0;
    for (Index bit = 0; bit < 64; ++bit) {
      const double weight = weights[(64 * word) + bit];
      if (weight > 0 && weight < kInfinity) {
        bits |= std::uint64_t{1} << bit;
      } else if (weight != 0) {
        skipped_a_row = true;
      }
    }
    blocks_[block].usable[word].store(bits, std::memory_order_relaxed);
  }
  blocks_[block].is_known.store(true, std::memory_order_release);
  job.checkpoint();
}

bool FitTable::is_usable(Index row) {
  const Block& block = blocks_[row / kernels::kBlockRows];
  if (!block.is_known) find_usable_rows(row / kernels::kBlockRows);
  const std::uint64_t word = block.usable[(row % kernels::kBlockRows) / 64];
  return ((word >> (row % 64)) & 1) != 0;
}

bool FitTable::write_batched(Index fit, Index rows, const double* results,
                             std::optional<double> freedom) const {
  const Index d = data.X.cols();
  const Index targets = data.y.cols();
  const Index lanes = kernels.lanes;
  for (Index t = 0; t < targets; ++t, results += ((2 * d) + 4) * lanes) {
    const Index at = (fit * targets) + t;
    const double* errors = results + ((d + 1) * lanes);
    const double* units = &units_[t * (d + 1)];
    bool in_range = true;
    for (Index j = 0; j <= d; ++j) {
      const double value = results[j * lanes] * units[j];
      in_range &= std::isnormal(value) || (value == 0 && results[j * lanes] == 0);
    }
    if (!in_range) return false;
    const auto put = [&](const double* from, double* coef, double* intercept) {
      if (coef != nullptr) {
        for (Index j = 0; j < d; ++j) coef[(at * d) + j] = from[j * lanes] * units[j];
      }
      if (intercept != nullptr) intercept[at] = from[d * lanes] * units[d];
    };
    put(results, out_.coef, out_.intercept);
    put(errors, out_.coef_stderr, out_.intercept_stderr);
    if (out_.r2 != nullptr) out_.r2[at] = results[((2 * d) + 2) * lanes];
    if (out_.sigma != nullptr) {
      out_.sigma[at] = times_two_to(results[((2 * d) + 3) * lanes],
                                    scaling.exponent[d + t] + (scaling.weight_exponent / 2));
    }
  }
  if (out_.n_samples != nullptr) out_.n_samples[fit] = rows;
  if (out_.rank != nullptr) out_.rank[fit] = d;
  if (out_.degrees_of_freedom != nullptr)
    out_.degrees_of_freedom[fit] = freedom.value_or(real(rows - parameters(d)));
  return true;
}

void FitTable::write(Index fit, LeastSquaresFit result, std::optional<double> freedom) {
  job.checkpoint();
  const auto all_finite = [](const std::vector<double>& values) {
    return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
  };
  if (!all_finite(result.coef) || !all_finite(result.intercept)) {
    write_nothing(fit, result.n_samples);
    ++out_of_range_;
    return;
  }
  // The caller may divide by these standard errors, so one of 0 is raised to what y's rounding
  // allows.
  // For each target, `resolution` has the intercept's and then the coefficients'.
  const std::vector<double>& resolution = result.uncertainty.resolution;
  const Index d = result.features();
  for (Index at = 0; at < length(resolution); ++at) {
    const Index t = at / (d + 1);
    double& error = at % (d + 1) == 0 ? result.intercept_stderr[t] : result.coef_stderr[at - t - 1];
    if (error == 0) error = resolution[at];
  }
  if (result.rank < data.X.cols()) ++rank_deficient_;
  if (is_past_cross_products(data.X) && result.has_warning(WarningKind::accuracy)) ++unconverged_;
  copy_to(out_.coef, fit, result.coef);
  copy_to(out_.intercept, fit, result.intercept);
  copy_to(out_.coef_stderr, fit, result.coef_stderr);
  copy_to(out_.intercept_stderr, fit, result.intercept_stderr);
  copy_to(out_.r2, fit, result.r2);
  copy_to(out_.sigma, fit, result.uncertainty.sigma);
  if (out_.n_samples != nullptr) out_.n_samples[fit] = result.n_samples;
  if (out_.rank != nullptr) out_.rank[fit] = result.rank;
  if (out_.degrees_of_freedom != nullptr)
    out_.degrees_of_freedom[fit] =
        freedom.value_or(real(result.n_samples - parameters(result.rank)));
}

void FitTable::write_nothing(Index fit, Index rows) const {
  const Index targets = data.y.cols();
  for (double* out : {out_.coef, out_.coef_stderr}) {
    if (out != nullptr)
      std::fill_n(out + (fit * targets * data.X.cols()), targets * data.X.cols(), kNaN);
  }
  for (double* out : {out_.intercept, out_.intercept_stderr, out_.r2, out_.sigma}) {
    if (out != nullptr) std::fill_n(out + (fit * targets), targets, kNaN);
  }
  if (out_.n_samples != nullptr) out_.n_samples[fit] = rows;
  if (out_.rank != nullptr) out_.rank[fit] = 0;
  if (out_.degrees_of_freedom != nullptr) out_.degrees_of_freedom[fit] = kNaN;
}

void FitTable::write_too_short(Index fit, Index rows) {
  write_nothing(fit, rows);
  ++too_short_;
}

void FitTable::copy_to_tied_rows(const Windows& windows, Index last) const {
  for (Index place = last - 1; place >= 0 && windows.is_tied(place); --place) {
    for_each_array(out_, data, [&](auto* out, Index size) {
      std::copy_n(out + (windows.row(last) * size), size, out + (windows.row(place) * size));
    });
  }
}

void FitTable::prefetch(Index fit) const {
  for_each_array(out_, data, [&](const auto* out, Index size) {
    kernels::prefetch(reinterpret_cast<std::uintptr_t>(out + (fit * size)));
    if (size > 1)
      kernels::prefetch(reinterpret_cast<std::uintptr_t>(out + ((fit + 1) * size)) + 63);
  });
}

bool FitTable::write_moments(Index fit, const Moments& moments) {
  if (is_too_short(fit, moments.rows)) {
    write_too_short(fit, moments.rows);
    return true;
  }
  auto result = fit_moments(moments);
  if (!result) return false;
  write(fit, std::move(*result));
  return true;
}

std::optional<LeastSquaresFit> FitTable::fit_moments(const Moments& moments) const {
  std::vector<double> negligible;
  for (Index j = moments.features; j < moments.columns(); ++j) {
    negligible.push_back(times_two_to(kNegligibleVariance * moments.weight.hi,
                                      2 * (scaling.exponent[j] - moments.scaling.exponent[j])));
  }
  return fit_moments_if_accurate(moments, regression_, negligible, job);
}

LeastSquaresFit FitTable::fit_rows(const Dataset& rows) const {
  return fit_least_squares(rows, regression_, job);
}

void FitTable::write_rows(Index fit, const RowList& list) {
  const ChosenRows chosen(data, usable(list));
  const Index rows =
      data.has_frequencies ? count_repeated_rows(chosen.data, job) : chosen.data.rows();
  if (is_too_short(fit, rows)) {
    write_too_short(fit, rows);
    return;
  }
  write(fit, fit_rows(chosen.data));
}

RowList FitTable::usable(const RowList& list) {
  return {list.count, [&](Index i) {
            if (i % kRowsBetweenChecks == 0) job.checkpoint();
            const Index row = list.row_at(i);
            return is_usable(row) ? row : -1;
          }};
}

Moments FitTable::moments_of(const RowList& list) {
  return moments_of_rows(data, usable(list), job);
}

ManyFitsSummary FitTable::finish(Index fits, const char* what, bool warns_of_short_fits) {
  if (skipped_a_row) require_usable_values(data, job, missing_ == Missing::drop);
  ManyFitsSummary summary;
  summary.too_short = too_short_;
  summary.rank_deficient = rank_deficient_;
  std::string message;
  const auto mention = [&](Index count, const std::string& outcome) {
    if (count == 0) return;
    message += message.empty() ? "of " + count_of(fits, what) + ", " : "; ";
    message += std::to_string(count) + outcome;
  };
  if (regression_.alpha == 0)
    mention(summary.rank_deficient,
            " had dependent columns and got the solution of least norm (see rank)");
  mention(out_of_range_,
          " had coefficients beyond the range of float64 and got NaN (rescale X or y)");
  mention(unconverged_, " stopped short of 10 digits in the iterative solver (raise alpha)");
  if (warns_of_short_fits)
    mention(summary.too_short,
            " had fewer than " + count_of(min_rows, "usable row") + " and got NaN (see n_samples)");
  job.finish();
  if (!message.empty()) summary.warn(WarningKind::rank, message);
  return summary;
}

}  // namespace linregc
