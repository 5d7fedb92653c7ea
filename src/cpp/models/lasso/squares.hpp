// The lasso's calls under the squared loss, and the grid that every loss shares.
#pragma once

#include "models/lasso/path.hpp"
#include "penalty/search.hpp"

namespace linregc {

// It checks the options, which must outlive the result.
ChooseAlphas grid_of(const LassoPathOptions& options, Index features);
ErrorCurve search_grid(const FoldLosses& losses, double zeroing, const ChooseAlphas& first,
                       const LassoPathOptions& options);
LassoCvFit with_curve(LassoFit path, ErrorCurve curve);

LassoFit lasso_by_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                          const LassoOptions& options, Job& job);
LassoFit path_by_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                         const LassoPathOptions& options, Job& job);
LassoCvFit cross_validate_squares(const MatrixView& X, const MatrixView& y, const Net& net,
                                  const LassoPathOptions& options, Job& job);

}  // namespace linregc
