// Ridge has no standard errors, so its products and their factor only steer a refinement, and can
// be float32. Passes over the data, in float64 or double-double, then decide every digit. This is
// what the tall and the wide form of that share.
#pragma once

#include <optional>

#include "linalg/float32_factor.hpp"
#include "linregc/least_squares.hpp"
#include "moments/moments.hpp"

namespace linregc {

// Each is empty unless float32 shows that X has full rank, and the refinement converges.
std::optional<LeastSquaresFit> steer_tall_ridge(const Dataset& data,
                                                const LeastSquaresOptions& options, Job& job);
std::optional<LeastSquaresFit> steer_wide_ridge(const Dataset& data,
                                                const LeastSquaresOptions& options, Job& job);

// Of a few dozen rows from all over the data.
Summary summarise_sample(const Dataset& data, Job& job);

// Float32 products need columns that are nearly centred. Passes shift only those that are far from
// it, so that they can read most data where it lies.
struct SteeringScalings {
  SteeringScalings(const Summary& sample, bool fit_intercept);

  Scaling of_products;
  Scaling of_passes;
};

struct Steering {
  Float32Factor factor;         // with the penalty
  Cholesky::Spectrum spectrum;  // likewise
  double error;                 // by which a step of refinement should shrink the last one's
  double condition;             // without the penalty
};

// Sums the products of all `rows`, and factors what `centre` makes of them. A sample of the rows
// comes first, so that little is lost where float32 will not do. `rounding(j)` is the norm of a
// column's rounding error.
std::optional<Steering> find_steering(Float32Gram& gram, Index rows,
                                      const std::function<CentredGram()>& centre,
                                      const std::vector<double>& penalty,
                                      const std::function<double(Index)>& rounding, Job& job);

// The steps of one target's refinement, as norms relative to the solution's.
class Convergence {
 public:
  // Each gains two digits at least, so more would be in vain.
  static constexpr int kMaxPasses = 9;

  explicit Convergence(double error) : error_(error) {}

  void record(double step);
  [[nodiscard]] bool is_done() const { return steps_ > 1 && remaining_ <= kWanted; }
  [[nodiscard]] bool needs_one_more_at_most() const { return error_ * remaining_ <= kWanted; }

 private:
  static constexpr double kWanted = kCoefAccuracy / 100;  // since `remaining_` is an estimate

  double error_;
  double last_ = 1;
  double remaining_ = 1;
  int steps_ = 0;
};

// The moments of y alone.
Moments target_moments(const Dataset& data, Job& job);

// Appends target t's mean squared error and r2, given its residuals' weighted squares in `scaling`.
void append_errors(const Moments& targets, Index t, double rss, const Scaling& scaling,
                   LeastSquaresFit& fit);

}  // namespace linregc
