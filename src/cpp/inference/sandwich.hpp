// Standard errors for any model whose estimates make a sum of rows' scores zero.
//
// With H the derivative of that sum, the bread B is a matrix with B^T B = H^-1, such as the inverse
// of H's Cholesky factor. Then the covariance is sigma^2 B^T B if it is classical, and B^T M B if
// it is robust, where the meat M is the covariance of the sum of B * score.
//
// A model derives from Sandwich, and calls estimate_errors():
//
//   model                     H                       a row's score
//   least squares             X^T W X                 w * residual * x
//   logistic, Poisson         X^T W diag(variance) X  w * (y - mean) * x
//   two-stage least squares   P^T W P, for fitted P   w * residual * p
//   Huber                     X^T W diag(psi') X      w * psi(residual) * x
#pragma once

#include <optional>
#include <vector>

#include "equations/normal_equations.hpp"
#include "inference/elsewhere.hpp"
#include "inference/error_options.hpp"

namespace linregc {

// What the small-sample factors and the degrees of freedom are made from.
struct Counts {
  Index rows = 0;        // of positive weight, or the sum of their frequencies
  Index parameters = 0;  // that are free, absorbed effects included
  // For a model with no dispersion to estimate. Its tests are normal, and its classical errors
  // count a weight of k as k rows.
  std::optional<double> mean_weight;
  const Grouping* grouping = nullptr;  // needed with correlated rows or absorbed effects
};

// The shape and the units of a bread. Its columns are a block for each of `targets`. A block has
// features + 2 columns: the prediction at Uncertainty::centre, each coefficient, and the intercept.
struct BreadShape {
  Index rows = 0;
  Index features = 0;
  Index targets = 1;  // that are estimated jointly from one column of y, such as its classes
  const Scaling* scaling = nullptr;

  [[nodiscard]] Index block() const { return features + 2; }
  [[nodiscard]] Index cols() const { return targets * block(); }
};

// The noise in a column of y.
struct Noise {
  double sigma = 1;  // the root of the dispersion, in the scaling's units
  int exponent = 0;  // the scaling's; 0 for a linear predictor that has no units
};

// A model's side of its standard errors. The columns of y, its responses, share one bread.
class Sandwich {
 public:
  // `of_columns` are those of least squares on X. `rows` is null if they are not at hand.
  Sandwich(const BreadShape& of_bread, const NormalEquations& of_columns, const Dataset* rows)
      : shape(of_bread), equations(of_columns), data(rows) {}
  Sandwich(const Sandwich&) = delete;
  Sandwich& operator=(const Sandwich&) = delete;
  virtual ~Sandwich() = default;

  // Rows are made as they are needed, since a whole bread can fill a gigabyte.
  virtual void write_bread_row(Index k, double* out) const = 0;
  // B * score for each row. They need last only until the next call. Classical errors never ask.
  virtual Scores scores(Index response, Job& job) = 0;
  // The meat of independent rows times `correction`, or nothing if it cannot be accurate. A model
  // that offers hc2 and hc3 brings in its leverages here.
  virtual std::optional<Meat> meat_of_rows(Index response, double correction, Job& job) = 0;

  // The rest are optional.
  // The meat that the options ask for, by a quicker way that rounds more. If a standard error then
  // falls below its least_deviation, the usual way is taken after all.
  virtual std::optional<Meat> quick_meat(Index /*response*/, double /*correction*/, Job& /*job*/) {
    return {};
  }
  // With rows that are elsewhere: what to ask them, for each cluster's sum of B * score.
  [[nodiscard]] virtual std::optional<Question> question_for_scores(Index /*response*/) const {
    return {};
  }
  // Beside a large factor, the bread has one more row for each level, with only that level's entry.
  // This gives those entries, with a 0 for each other feature.
  [[nodiscard]] virtual std::vector<double> own_bread() const { return {}; }
  [[nodiscard]] virtual Noise noise(Index /*response*/) const { return {}; }
  // A quantile's do so only roughly, and then its meat does not show what rests on one cluster.
  [[nodiscard]] virtual bool scores_add_to_zero() const { return true; }
  // For a linear model, whose bread is that of `equations`: a response's own regression.
  [[nodiscard]] virtual const ColumnFit* regression(Index /*response*/) const { return nullptr; }
  // Gets each meat once it has been used, for the model's own tests.
  virtual void take_meat(Index /*response*/, Meat& /*meat*/, Job& /*job*/) {}

  const BreadShape shape;
  const NormalEquations& equations;
  const Dataset* const data;
  const RowsElsewhere* elsewhere = nullptr;  // in place of `data`
};

// Fills in the counts, the standard errors, and the uncertainty's root, scale and sigma, of a fit
// that has its coefficients and has been through clear_errors(). Returns the norm of each of the
// bread's columns, or nothing if float64 equations prove not to be enough.
std::optional<std::vector<double>> estimate_errors(Sandwich& model, const ErrorOptions& options,
                                                   const Counts& counts, Estimates& fit, Job& job);

// What a meat is multiplied by, since residuals are smaller than the noise.
double small_sample_factor(const ErrorOptions& options, const Counts& counts);
// That of independent rows, of clusters or of times, as the options ask, times `correction`.
Meat meat_of_scores(const Scores& scores, const Dataset& data, const ErrorOptions& options,
                    const Counts& counts, double correction, Job& job);

// Only the counts, for a fit without errors: its rows, parameters, both degrees of freedom,
// clusters, times and lags, and the options that it keeps.
void set_counts(const ErrorOptions& options, const Counts& counts, Estimates& fit);

// Makes every standard error NaN, and sizes the uncertainty for so many columns of y.
void clear_errors(Index responses, Estimates& fit);
// Makes NaN those of the features that the data do not determine, and of the intercept if so told.
void clear_errors_of(const std::vector<Index>& features, bool intercept_too, Estimates& fit);

// Adds the bread itself to the uncertainty: the root for noise of variance 1.
void append_bread(const Sandwich& model, Uncertainty& uncertainty, Job& job);

}  // namespace linregc
