// Huber's loss as a function of the coefficients alone: at each point, the scale takes its best
// value. That keeps it convex, and its gradient is the one at that scale.
#pragma once

#include "likelihood/request.hpp"
#include "linalg/panel.hpp"

namespace linregc {

class HuberProfile {
 public:
  // y is in the solution's units. The rows and the job must outlive it.
  HuberProfile(const Dataset& data, double epsilon, Job& job);

  // Finds the best scale at the request's coefficients, and sums the rows with it.
  PassSums pass(PassRequest request);
  // Only the first of those steps.
  void move_to(const PassRequest& request);
  // The inliers' part of the descent, at the last coefficients and scale.
  [[nodiscard]] Parameters descent_of_inliers(PassRequest request) const;

  double least_scale = 0;  // a floor, which keeps the loss smooth

  // The rest describe the last coefficients.
  double scale = 1;
  double inlier_squares = 0;  // weighted
  double spare_weight = 0;    // all the weight, less epsilon^2 times that of the outliers
  std::vector<double> residuals;

 private:
  void split_rows(int weight_exponent);

  const Dataset& data_;
  double epsilon_;
  Job& job_;
  RowParts parts_;
};

}  // namespace linregc
