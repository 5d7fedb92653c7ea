#include "models/lasso/squares.hpp"

#include "data/checks.hpp"
#include "moments/folds.hpp"

namespace linregc {
namespace {

ChooseAlphas only(const std::vector<double>& alphas) {
  return [alphas](double /*zeroing*/) { return alphas; };
}

FallingGrid falling_grid(const LassoPathOptions& options, double zeroing) {
  const double largest = zeroing > 0 ? zeroing / options.l1_ratio : 1;
  if (!(largest < kInfinity))
    throw InputError("the units of X and y put alpha beyond float64; rescale them");
  return {largest, options.smallest, options.n_alphas};
}

Index count_alphas(const LassoPathOptions& options) {
  return options.alphas.empty() ? options.n_alphas : length(options.alphas);
}

Dataset with_one_target(const MatrixView& X, const MatrixView& y, const LassoPathOptions& options,
                        Job& job) {
  require_vector("y", y, X);
  return with_levels_for_lasso({X, y, options.sample_weight}, count_alphas(options), job);
}

// The start for further alphas. A coefficient that the caller's units cannot hold is no start.
std::vector<double> last_coef(const LassoFit& path) {
  if (path.alphas.empty()) return {};
  const auto first = path.coef.end() - path.features();
  const auto is_finite = [](double coef) { return std::isfinite(coef); };
  if (!std::all_of(first, path.coef.end(), is_finite)) return {};
  return {first, path.coef.end()};
}

LassoFit path_by_active_set(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                            const std::vector<double>& start, Job& job) {
  return needs_working_set(data) ? path_by_working_set(data, net, choose_alphas, start, job)
                                 : path_by_columns(data, net, choose_alphas, start, job);
}

// For about `count` alphas.
LassoFit path_of(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                 Index count, const std::vector<double>& start, Job& job) {
  if (!gains_from_coordinates(data, net, count))
    return path_by_active_set(data, net, choose_alphas, start, job);
  PartOfPath part = path_by_coordinates(data, net, choose_alphas, start, job);
  if (!part.alphas_left.empty()) {
    const std::vector<double> from = part.fit.alphas.empty() ? start : last_coef(part.fit);
    append(part.fit, path_by_active_set(data, net, only(part.alphas_left), from, job));
  }
  return std::move(part.fit);
}

// Each fold's path from its moments, which are summed in float64 for as long as that is enough.
class PathsByMoments {
 public:
  PathsByMoments(const Dataset& data, const FoldRows& rows, const Net& net, Index alphas, Job& job)
      : data_(data),
        rows_(rows),
        net_(net),
        first_alphas_(alphas),
        job_(job),
        starts_(rows.count() + 1) {
    sum_folds(data.has_long_integers() ? Precision::double_double : Precision::float64);
    // Only the folds' double-double moments know which features are exact whole numbers.
    const auto is_in_doubt = [](const Moments& each) { return !rounded_constants(each).empty(); };
    if (!data.has_long_integers() &&
        (is_in_doubt(folds_->all) ||
         std::any_of(folds_->training.begin(), folds_->training.end(), is_in_doubt)))
      sum_folds(Precision::double_double);
    zeroing = zeroing_penalty(folds_->all, 0, net, job);
    weights = folds_->weights;
    first_units_ = units();
  }

  Matrix<double> squares(const std::vector<double>& alphas) {
    require_memory(memory_for_paths(length(alphas)), "the paths of the folds");
    Matrix<double> each(length(alphas), rows_.count());
    // Double-double always is enough.
    while (!go_on(alphas, each)) sum_folds(Precision::double_double);
    return each;
  }

  double zeroing = 0;
  FoldWeights weights;
  LassoFit whole;  // the path of all the rows, so far

 private:
  // Each thread has a fold's path. The whole's is copied as it grows, and each fold keeps its end.
  [[nodiscard]] double memory_for_paths(Index alphas) const {
    const Index d = data_.X.cols();
    const double kept = 2 * (real(length(whole.alphas)) + real(alphas) + real(rows_.count()));
    return (job_.threads_for(rows_.count() + 1, kInfinity) *
            memory_for_path(d, data_.levels.count, alphas)) +
           (kept * real(d) * sizeof(double));
  }

  void sum_folds(Precision precision) {
    folds_.reset();
    folds_ = std::make_unique<FoldMoments>(data_, rows_, precision, memory_for_paths(first_alphas_),
                                           job_);
  }

  // The exponent of the unit of the held-out squares, which may differ between the precisions.
  [[nodiscard]] int units() const {
    return (2 * folds_->weights.exponent) + folds_->all.scaling.weight_exponent;
  }

  // Returns false, and leaves the paths where they were, if float64 is not enough.
  bool go_on(const std::vector<double>& alphas, Matrix<double>& each) {
    const Index count = rows_.count();
    const Index d = data_.X.cols();
    std::vector<std::vector<double>> ends(count + 1);
    LassoFit more;
    std::atomic<bool> is_enough{true};
    const double cycles = real(count * length(alphas)) * square(real(d + 30));
    job_.parallel_for(count + 1, cycles, [&](Index f) {
      if (!is_enough) return;
      const Moments& training = f == count ? folds_->all : folds_->training[f];
      std::optional<LassoFit> path = path_from_moments(training, 0, net_, alphas, starts_[f], job_);
      if (!path) {
        is_enough = false;
        return;
      }
      ends[f] = last_coef(*path);
      if (f == count) {
        more = std::move(*path);
        return;
      }
      for (Index a = 0; a < length(alphas); ++a) {
        each[a][f] = times_two_to(folds_->held_out_squares(f, *path, a, 0), units() - first_units_);
        job_.checkpoint();
      }
    });
    if (!is_enough) return false;
    starts_ = std::move(ends);
    append(whole, more);
    return true;
  }

  const Dataset& data_;
  const FoldRows& rows_;
  const Net& net_;
  Index first_alphas_;
  Job& job_;
  std::unique_ptr<FoldMoments> folds_;
  int first_units_ = 0;
  std::vector<std::vector<double>> starts_;  // each fold's last coefficients, and then the whole's
};

// The same from the rows, for more columns than have moments.
class PathsByRows {
 public:
  PathsByRows(const Dataset& data, const FoldRows& rows, const Net& net, Index alphas, Job& job)
      : data_(data),
        net_(net),
        first_alphas_(alphas),
        job_(job),
        folds_(data, rows, job),
        starts_(rows.count()) {
    weights = folds_.weights;
    const auto note_zeroing = [&](double found) {
      zeroing = found;
      return std::vector<double>();
    };
    path_of(data, net, note_zeroing, alphas, {}, job);
  }

  Matrix<double> squares(const std::vector<double>& alphas) {
    const Index count = length(starts_);
    Matrix<double> each(length(alphas), count);
    const auto go_on = [&](Index task) {
      if (task == 0) {
        append(whole, path_of(data_, net_, only(alphas), first_alphas_, last_coef(whole), job_));
      } else {
        score_fold(task - 1, alphas, each);
      }
    };
    const double cycles = real(count * length(alphas)) * data_.X.entries();
    job_.parallel_for(count + 1, can_run_side_by_side(length(alphas)) ? cycles : 0, go_on);
    return each;
  }

  double zeroing = 0;
  FoldWeights weights;
  LassoFit whole;

 private:
  // Otherwise the paths take turns, and the threads share each one's passes over X.
  [[nodiscard]] bool can_run_side_by_side(Index alphas) const {
    constexpr double kMaxBytes = 1e9;     // for the paths that are under way at once
    constexpr double kBytesPerEntry = 8;  // of the columns that a path copies
    const int threads = job_.threads_for(length(starts_) + 1, kInfinity);
    const double path = sizeof(double) * real(alphas) * real(data_.X.cols());
    return threads * (path + (kBytesPerEntry * data_.X.entries())) <= kMaxBytes;
  }

  void score_fold(Index f, const std::vector<double>& alphas, Matrix<double>& each) {
    const ChosenRows training = folds_.training_rows(f);
    const LassoFit path =
        path_of(training.data, net_, only(alphas), first_alphas_, starts_[f], job_);
    starts_[f] = last_coef(path);
    job_.parallel_for(length(alphas), data_.X.entries(), [&](Index a) {
      each[a][f] = folds_.held_out_squares(f, path, a, 0);
      job_.checkpoint();
    });
  }

  const Dataset& data_;
  const Net& net_;
  Index first_alphas_;
  Job& job_;
  FoldData folds_;
  std::vector<std::vector<double>> starts_;  // each fold's last coefficients
};

template <class Paths>
LassoCvFit cross_validate(Paths paths, const ChooseAlphas& first, const LassoPathOptions& options) {
  FoldLosses losses;
  losses.at = [&paths](const std::vector<double>& alphas) { return paths.squares(alphas); };
  losses.weights = paths.weights.of_fold;
  losses.exponent = 2 * paths.weights.exponent;
  ErrorCurve curve = search_grid(losses, paths.zeroing, first, options);
  LassoFit& whole = paths.whole;
  const Index count = length(curve.alphas);  // the search may have looked further
  whole.coef.resize(count * whole.features());
  for (auto* values : {&whole.intercept, &whole.alphas, &whole.in_sample_error, &whole.r2})
    values->resize(count);
  return with_curve(std::move(whole), std::move(curve));
}

}  // namespace

ChooseAlphas grid_of(const LassoPathOptions& options, Index features) {
  require_option(options.smallest > 0, "the smallest share of alpha", options.smallest, "above 0");
  std::vector<double> given = options.alphas;
  for (const double alpha : given) require_non_negative("each of alphas", alpha);
  std::sort(given.rbegin(), given.rend());
  const Index count = count_alphas(options);
  require_option(count >= 1, "the number of alphas", real(count), "at least 1");
  require_memory(2 * real(count) * real(features + 4) * sizeof(double), "the path");
  if (given.empty() && options.l1_ratio == 0)
    throw InputError(
        "with l1_ratio = 0 no alpha zeroes the coefficients; list the alphas, or use ridge_cv");
  return [given, &options](double zeroing) {
    return given.empty() ? falling_grid(options, zeroing).alphas(0, options.n_alphas) : given;
  };
}

ErrorCurve search_grid(const FoldLosses& losses, double zeroing, const ChooseAlphas& first,
                       const LassoPathOptions& options) {
  return options.alphas.empty() && options.extend_grid
             ? search_downwards(losses, falling_grid(options, zeroing), options.keep_fold_errors)
             : search_alphas(losses, first(zeroing), options.keep_fold_errors);
}

LassoCvFit with_curve(LassoFit path, ErrorCurve curve) {
  LassoCvFit fit;
  static_cast<LassoFit&>(fit) = std::move(path);
  fit.cv_error = std::move(curve.cv_error);
  fit.cv_stderr = std::move(curve.cv_stderr);
  fit.fold_errors = std::move(curve.fold_errors);
  fit.best = curve.best;
  fit.within_one_stderr = curve.within_one_stderr;
  return fit;
}

LassoFit lasso_by_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                          const LassoOptions& options, Job& job) {
  const Dataset data = with_levels_for_lasso({X, y, options.sample_weight}, 1, job);
  const ChooseAlphas alpha = only({options.alpha});
  if (options.alpha * net.l1_ratio == 0) return path_by_active_set(data, net, alpha, {}, job);
  return !gains_from_coordinates(data, net, 1) && gains_from_working_set(data)
             ? path_by_working_set(data, net, alpha, {}, job)
             : path_of(data, net, alpha, 1, {}, job);
}

LassoFit path_by_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                         const LassoPathOptions& options, Job& job) {
  return path_of(with_one_target(X, y, options, job), net, grid_of(options, X.cols),
                 count_alphas(options), {}, job);
}

LassoCvFit cross_validate_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                                  const LassoPathOptions& options, Job& job) {
  const Dataset data = with_one_target(X, y, options, job);
  const ChooseAlphas grid = grid_of(options, data.X.cols());
  const FoldRows rows(data, options, job);
  const Index count = count_alphas(options);
  if (needs_working_set(data) || gains_from_coordinates(data, net, count))
    return cross_validate(PathsByRows(data, rows, net, count, job), grid, options);
  return cross_validate(PathsByMoments(data, rows, net, count, job), grid, options);
}

LassoFit solve_non_negative(const Dataset* data, const Moments* moments, double alpha,
                            bool fit_intercept, Job& job) {
  require_some_feature(data != nullptr ? data->X.cols() : moments->features);
  const Net net({0, false, true, {}}, fit_intercept, 0);
  double per_weight = 0;  // the net's alpha is over the total weight
  if (alpha > 0 && data != nullptr) {
    require_usable_values(*data, job);
    const Summary targets = summarise({data->y, data->y, data->weights}, job);
    require_some_weight(targets.rows);
    per_weight = times_two_to(alpha / targets.weight, -targets.scaling.weight_exponent);
  } else if (alpha > 0) {
    per_weight = times_two_to(alpha / moments->weight.hi, -moments->scaling.weight_exponent);
  }
  return data != nullptr ? path_by_active_set(with_levels_for_lasso(*data, 1, job), net,
                                              only({per_weight}), {}, job)
                         : fit_of_exact_moments(*moments, net, per_weight, job);
}

}  // namespace linregc
