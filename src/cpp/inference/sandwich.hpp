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

#include "data/scaling.hpp"
#include "inference/meat.hpp"
#include "linregc/estimates.hpp"

namespace linregc {

// What the small-sample factors and the degrees of freedom are made from.
struct Counts {
  Index rows = 0;        // of positive weight
  Index parameters = 0;  // that are free, absorbed effects included
  // The sum of the weights, if a weight of k means k rows. Otherwise weights are precisions.
  std::optional<double> total_frequency;
  const Grouping* grouping = nullptr;  // needed with clusters or absorbed effects
  bool has_normal_tests = false;       // as where sigma is known, and not estimated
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

// Whether a score is multiplied by its row's weight, or by the square root of that.
enum class ScoreWeight : std::uint8_t { whole, square_root };

// A model's side of its standard errors. The columns of y, its responses, share one bread.
class Sandwich {
 public:
  explicit Sandwich(const BreadShape& of_bread) : shape(of_bread) {}
  Sandwich(const Sandwich&) = delete;
  Sandwich& operator=(const Sandwich&) = delete;
  virtual ~Sandwich() = default;

  // Rows are made as they are needed, since a whole bread can fill a gigabyte.
  virtual void write_bread_row(Index k, double* out) const = 0;
  // B * score for each row. They need last only until the next call. Classical errors never ask.
  virtual Scores scores(Index response, ScoreWeight weight) = 0;

  // The rest are optional.
  [[nodiscard]] virtual Noise noise(Index /*response*/) const { return {}; }
  // The meat of independent rows times `correction`, or nothing if it cannot be accurate. A model
  // that offers hc2 and hc3 brings in its leverages here.
  virtual std::optional<Meat> independent_meat(Index response, ScoreWeight weight,
                                               double correction, Job& job) {
    return newey_west_meat(scores(response, weight), 0, correction, job);
  }
  // Gets each meat once it has been used, for the model's own tests.
  virtual void take_meat(Index /*response*/, Meat& /*meat*/, Job& /*job*/) {}

  const BreadShape shape;
};

// Fills in the counts, the standard errors, and the uncertainty's root, scale and sigma, of a fit
// that has its coefficients and has been through clear_errors(). Returns the norm of each of the
// bread's columns, or nothing if the model could not give a meat.
std::optional<std::vector<double>> estimate_errors(Sandwich& model, const ErrorOptions& options,
                                                   const Counts& counts, Estimates& fit, Job& job);

// Only the counts, for a fit without errors: its rows, parameters, both degrees of freedom,
// clusters and lags.
void set_counts(const ErrorOptions& options, const Counts& counts, Estimates& fit);

// Makes every standard error NaN, and sizes the uncertainty for so many columns of y.
void clear_errors(Index responses, Estimates& fit);
// Makes NaN those of the features that the data do not determine, and of the intercept if so told.
void clear_errors_of(const std::vector<Index>& features, bool intercept_too, Estimates& fit);

// Adds the bread itself to `root`, as Uncertainty holds it: the root for noise of variance 1.
void append_bread(const Sandwich& model, std::vector<double>& root, Job& job);

inline bool is_robust(const ErrorOptions& options) {
  return options.covariance != Covariance::classical || !options.cluster.empty();
}
inline bool has_correlated_rows(const ErrorOptions& options) {
  return options.covariance == Covariance::hac || !options.cluster.empty();
}

// Throws InputError if the options contradict each other.
void require_compatible_errors(const ErrorOptions& options);
// 0 unless the covariance is hac. Throws InputError if the lags that were given are out of range.
Index lags_of(const ErrorOptions& options, Index rows);

}  // namespace linregc
