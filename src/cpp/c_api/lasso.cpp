// The C API's lasso and elastic net.
#include <numeric>

#include "c_api/options.hpp"
#include "c_api/result.hpp"
#include "linalg/matrix.hpp"

using namespace linregc;
using namespace linregc::c_api;

static_assert(static_cast<int>(GlmFamily::multinomial) == LINREGC_MULTINOMIAL);

namespace {

LassoPathOptions path_options(const linregc_lasso_options& from) {
  auto to = read_options<LassoPathOptions>(from);
  set_folds(to, from.folds);
  if (from.alphas != nullptr) to.alphas = vector_of("alphas", from.alphas, from.n_alphas);
  return to;
}

// Leaves out the largest alphas, until the path has no more models than the caller has room for.
// A grid that has gone on has its best among the last two, and room for at least two.
void shorten(LassoCvFit& fit, Index room) {
  const Index count = length(fit.alphas);
  if (count <= room) return;
  const Index first = count - room;
  const Index simplest = fit.within_one_stderr;
  std::vector<Index> kept(room);
  std::iota(kept.begin(), kept.end(), first);
  if (simplest < first) {
    if (fit.best == first) kept[1] = first;
    kept[0] = simplest;
  }
  for (auto* values : {&fit.coef, &fit.intercept, &fit.alphas, &fit.in_sample_error, &fit.r2,
                       &fit.deviance, &fit.cv_error, &fit.cv_stderr, &fit.fold_errors}) {
    const Index width = length(*values) / count;
    std::vector<double> fewer;
    for (const Index a : kept)
      fewer.insert(fewer.end(), values->begin() + (a * width), values->begin() + ((a + 1) * width));
    *values = std::move(fewer);
  }
  fit.best = std::find(kept.begin(), kept.end(), fit.best) - kept.begin();
  fit.within_one_stderr = std::find(kept.begin(), kept.end(), simplest) - kept.begin();
}

template <class Solve>
linregc_status fit_with(const Solve& solve, const linregc_matrix& X, const linregc_matrix& y,
                        const linregc_lasso_options* options, linregc_fit* fit,
                        linregc_message* message) {
  return run_fit(options, linregc_lasso_init, fit, message, [&](const auto& from) {
    return solve(view_of("X", X, from.column_names), view_of("y", y), path_options(from));
  });
}

}  // namespace

void linregc_lasso_init(linregc_lasso_options* options, size_t size) {
  auto defaults = defaults_of<linregc_lasso_options, LassoPathOptions>();
  defaults.folds.count = FoldOptions().folds;
  initialise(options, size, defaults);
}

linregc_status linregc_lasso(linregc_matrix X, linregc_matrix y,
                             const linregc_lasso_options* options, linregc_fit* fit,
                             linregc_message* message) {
  return fit_with(lasso, X, y, options, fit, message);
}

linregc_status linregc_lasso_path(linregc_matrix X, linregc_matrix y,
                                  const linregc_lasso_options* options, linregc_fit* path,
                                  linregc_message* message) {
  return fit_with(lasso_path, X, y, options, path, message);
}

linregc_status linregc_lasso_cv(linregc_matrix X, linregc_matrix y,
                                const linregc_lasso_options* options, linregc_fit* path,
                                linregc_message* message) {
  return run_fit(options, linregc_lasso_init, path, message, [&](const auto& from) {
    LassoCvFit fit =
        lasso_cv(view_of("X", X, from.column_names), view_of("y", y), path_options(from));
    shorten(fit, std::max(from.n_alphas, from.max_alphas));
    return fit;
  });
}
