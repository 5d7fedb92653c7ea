#include "linregc/accumulator.hpp"

#include "data/checks.hpp"
#include "likelihood/distribution.hpp"
#include "models/lasso/path.hpp"
#include "models/least_squares/least_squares.hpp"
#include "moments/choose_levels.hpp"
#include "moments/state.hpp"
#include "runtime/machine.hpp"

namespace linregc {
namespace {

void require_same_shape(const Accumulator& own, const char* other, Index features, Index targets) {
  if (own.n_samples() == 0 || (own.features() == features && own.targets() == targets)) return;
  const auto shape = [](Index d, Index k) {
    return count_of(d, "column") + " and " + count_of(k, "target");
  };
  throw InputError(std::string(other) + " has " + shape(features, targets) +
                   ", but the accumulator has " + shape(own.features(), own.targets()));
}

void require_rows(const Accumulator& accumulator) {
  if (accumulator.n_samples() == 0)
    throw InputError("the accumulator has no rows of positive weight; call update first");
}

// Only the sum of the weights is left to check.
Moments repeated_rows(const Moments& moments) {
  Moments repeated = moments;
  repeated.take_weights_as_frequencies();
  const double total = times_two_to(moments.weight.hi, moments.scaling.weight_exponent);
  if (std::abs(total - real(repeated.rows)) > kFloat64Error * total ||
      repeated.rows < moments.rows) {
    throw InputError("the weights of the " + count_of(moments.rows, "row") + " add up to " +
                     format_number(total, 17) +
                     ", but frequencies are whole numbers; leave weight_kind as relative");
  }
  return repeated;
}

}  // namespace

LeastSquaresFit fit_accumulated(const Moments& moments, const char* const* names,
                                const LeastSquaresOptions& options, const RowsElsewhere* elsewhere,
                                Job& job) {
  require_parameters(moments.features, options.fit_intercept);
  require_memory(memory_to_solve(moments.features - moments.levels.range.count, moments.targets(),
                                 options.alpha > 0),
                 "the cross products of the columns");
  require_option(options.weight_kind <= WeightKind::frequency, "weight_kind",
                 static_cast<int>(options.weight_kind), "relative or frequency");
  std::optional<Moments> repeated;
  if (options.weight_kind == WeightKind::frequency) repeated = repeated_rows(moments);
  const Moments& counted = repeated ? *repeated : moments;
  LeastSquaresFit fit = options.positive ? non_negative_fit(nullptr, &counted, options.alpha,
                                                            options.fit_intercept, job)
                                         : fit_moments(counted, nullptr, options, job, elsewhere);
  fit.weight_kind = options.weight_kind;
  MatrixView columns;
  columns.names = names;
  check_range_and_warn(fit, columns, options);
  return fit;
}

Index Accumulator::features() const { return moments_ ? moments_->features : 0; }
Index Accumulator::targets() const { return moments_ ? moments_->targets() : 0; }
Index Accumulator::n_samples() const { return moments_ ? moments_->rows : 0; }

void Accumulator::update(const MatrixView& X, const MatrixView& y, const UpdateOptions& options) {
  Job job(options);
  const Dataset data(X, y, options.sample_weight);
  require_same_shape(*this, "the chunk", X.cols, y.cols);
  Accumulator chunk;
  Moments moments = moments_of_chunk(data, job);
  if (moments.rows > 0) chunk.moments_ = std::make_shared<const Moments>(std::move(moments));
  chunk.merge(*this);
  job.finish();
  *this = std::move(chunk);
}

void Accumulator::merge(const Accumulator& other) {
  if (!other.moments_) return;
  require_same_shape(*this, "the other accumulator", other.features(), other.targets());
  moments_ =
      moments_ ? std::make_shared<const Moments>(merge_with_any_levels(*moments_, *other.moments_))
               : other.moments_;
}

Accumulator Accumulator::rearranged(const std::vector<Index>& features,
                                    const std::vector<Index>& targets) const {
  if (!moments_) return {};
  if (targets.empty()) throw InputError("targets is empty");
  std::vector<Index> columns;
  const auto add = [&](const char* name, const std::vector<Index>& chosen, Index first,
                       Index count) {
    for (const Index col : chosen) {
      require_option(col >= -1 && col < count, name, real(col),
                     "the numbers of its columns, or -1");
      columns.push_back(col < 0 ? col : first + col);
    }
  };
  add("features", features, 0, moments_->features);
  add("targets", targets, moments_->features, moments_->targets());
  const LevelRange levels = levels_among(*moments_, features);
  Accumulator result;
  result.moments_ = std::make_shared<const Moments>(
      linregc::rearranged(*moments_, length(features), columns, levels));
  return result;
}

LeastSquaresFit Accumulator::solve(const SolveOptions& options) const {
  Job job(options);
  require_non_negative("alpha", options.alpha);
  require_rows(*this);
  LeastSquaresOptions regression = ridge_options(options.alpha, options.fit_intercept);
  regression.positive = options.positive;
  regression.weight_kind = options.weight_kind;
  LeastSquaresFit fit = fit_accumulated(*moments_, options.names, regression, nullptr, job);
  job.finish();
  return fit;
}

LassoFit Accumulator::lasso(const LassoOptions& options) const {
  Job job(options);
  require_non_negative("alpha", options.alpha);
  require_rows(*this);
  require_some_feature(features());
  if (options.family != GlmFamily::gaussian || Distribution(options).link != Link::identity ||
      options.offset.given())
    throw InputError("an accumulator has only the squared loss, and no offset");
  LassoFit fit = fit_of_exact_moments(*moments_, {options, options.fit_intercept, features()},
                                      options.alpha, job);
  require_representable(fit, {});
  job.finish();
  return fit;
}

ScaledGram Accumulator::gram_matrix(bool centred) const {
  const Index d = features();
  if (d == 0) return {};
  require_memory(sizeof(double) * square(real(d)), "the cross products of the columns");
  // Each column is stored in units of its own power of two. All take those of the largest.
  const auto& exponent = moments_->scaling.exponent;
  const int largest = *std::max_element(exponent.begin(), exponent.begin() + d);
  ScaledGram gram;
  gram.exponent = largest + (moments_->scaling.weight_exponent / 2);
  gram.values.resize(d * d);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double product = moments_->product(i, j, centred).hi;
      const double scaled = std::ldexp(product, exponent[i] + exponent[j] - (2 * largest));
      gram.values[(i * d) + j] = scaled;
      gram.values[(j * d) + i] = scaled;
    }
  }
  return gram;
}

std::vector<double> Accumulator::export_state() const {
  return to_state(moments_ ? *moments_ : Moments{});
}

Accumulator Accumulator::import_state(const double* state, Index size) {
  Moments moments = from_state(state, size);
  Accumulator accumulator;
  if (moments.rows > 0) accumulator.moments_ = std::make_shared<const Moments>(std::move(moments));
  return accumulator;
}

}  // namespace linregc
