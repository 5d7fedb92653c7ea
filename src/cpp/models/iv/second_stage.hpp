// The second stage as a fit of least squares, which then has all of that model's standard errors.
//
// Its features are X and the first stages' fitted values. Its target is y less the first stages'
// residuals times their coefficients. That changes no coefficient, and leaves the true residuals.
#pragma once

#include "data/levels.hpp"
#include "linregc/iv.hpp"
#include "models/iv/two_stages.hpp"

namespace linregc {

// `data` are the rows of the stages' moments, and `exogenous` is their first columns as they are
// stored. `unswept` are the rows before any effects were absorbed.
struct IvRows {
  const Dataset& data;
  const MatrixView& exogenous;
  const Dataset& unswept;
  Grouping& grouping;  // of both
};

LeastSquaresFit fit_second_stage(const TwoStages& stages, const IvRows& rows,
                                 const IvOptions& options, Job& job);

}  // namespace linregc
