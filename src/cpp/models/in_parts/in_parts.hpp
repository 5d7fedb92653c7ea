// A part's side of a fit of rows that lie in several places.
#pragma once

#include "linregc/glm.hpp"

namespace linregc {

// The options have the part's own columns. Its keys are the same as in every other part, and
// two columns of clusters are followed by one of their pairs.
std::vector<double> answer_question(const MatrixView& X, const MatrixView& y,
                                    const std::vector<double>& question, const GlmOptions& options);

}  // namespace linregc
