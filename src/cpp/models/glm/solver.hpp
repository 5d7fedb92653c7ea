// The two ways to fit a generalised linear model: with absorbed effects, and without.
#pragma once

#include "inference/elsewhere.hpp"
#include "likelihood/family.hpp"
#include "linregc/glm.hpp"

namespace linregc {

// Rows, and how to find their linear predictors.
struct PredictedRows {
  // Writes those of a block, with the offset, once read_outcomes() has filled in the rest.
  using Write = std::function<void(Index row, Observations& rows)>;

  const Dataset& data;
  PassRequest request;                 // for the distribution, and the units of the weights
  double cycles;                       // to write them all
  std::function<Write()> make_writer;  // for each task
};

// Calls add(row, rows, sums) for blocks of rows, where `sums` has room for `size` numbers. Returns
// their totals.
using AddBlock = std::function<void(Index row, Observations& rows, double* sums)>;
std::vector<double> sum_over_rows(const PredictedRows& rows, Index size, const AddBlock& add,
                                  Job& job);

// What a fit sums over the rows once it has their predictors.
enum class Terms : std::uint8_t {
  deviance,
  deviance_and_pearson,
  saturated_likelihood,  // whose parameter is the dispersion
  theta_score,           // whose parameter is theta
  excess_variance        // over Poisson's, and the squared means
};

class GlmSolver {
 public:
  GlmSolver() = default;
  GlmSolver(const GlmSolver&) = delete;
  GlmSolver& operator=(const GlmSolver&) = delete;
  virtual ~GlmSolver() = default;

  // Starts from the last solution, if there is one. Returns false if the rows' values are beyond
  // it.
  virtual bool solve(const Distribution& distribution) = 0;
  // The rest describe the last solution.
  [[nodiscard]] virtual std::vector<double> sum(Terms terms, double parameter) const = 0;
  // Fills in the counts and the coefficients; and then the errors, once the fit has its dispersion.
  virtual void add_estimates(GlmFit& fit) = 0;
  virtual void add_errors(GlmFit& /*fit*/) {}
};

// Solves, with theta if it is to be estimated, and fills in all of the fit but its null deviance.
// Returns false as GlmSolver::solve() does.
bool fit_by(GlmSolver& solver, Distribution distribution, const GlmOptions& options, GlmFit& fit);

GlmFit fit_glm_directly(const Dataset& data, const Distribution& distribution,
                        const OutcomeTotals& totals, const GlmOptions& options, Job& job);
GlmFit fit_glm_with_effects(const Dataset& data, bool skips_rows, const Distribution& distribution,
                            const OutcomeTotals& totals, const GlmOptions& options, Job& job);

// That of the best intercept beside the offset.
double null_deviance(const Dataset& data, const Distribution& distribution,
                     const OutcomeTotals& totals, Job& job);

// The same two for rows that are elsewhere.
struct Problem;
GlmFit fit_glm_directly(const Problem& problem, const Distribution& distribution,
                        const OutcomeTotals& totals, const GlmOptions& options, Job& job);
double null_deviance(const RowsElsewhere& rows, bool has_offset, const Distribution& distribution,
                     const OutcomeTotals& totals, Job& job);
// A part's answers to their questions.
Answer answer_glm_terms(const RowsOfPart& part, const Question& question, Job& job);
Answer answer_certain_rows(const RowsOfPart& part, const Question& question, Job& job);

// Its weights are in units that bring a typical row's curvature near 1.
PassRequest with_distribution(PassRequest request, const Distribution& distribution,
                              const OutcomeTotals& totals);

}  // namespace linregc
