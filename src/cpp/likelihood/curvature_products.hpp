// The cross products of columns under the rows' curvatures, of which a Hessian is made.
#pragma once

#include "data/dataset.hpp"
#include "likelihood/request.hpp"

namespace linregc {

// Adds those of PassSums::products, given a row of the family's factors for each predictor. With a
// large factor, `data` must be all the rows.
void add_hessian_products(const Dataset& data, const PassRequest& request,
                          const Matrix<double>& factors, PassSums& sums, Job& job);

// Rows that are taken in proportion to their curvature. Where a few rows have most of it, as near
// separation, the sample holds them all.
struct RowSample {
  // Takes a row each time that the curvatures have added up to `threshold`.
  void offer(Index row, double curvature, double threshold) {
    if (curvature < threshold) {
      owed += curvature;
      if (owed < threshold) return;
      owed -= threshold;
    }
    rows.push_back(row);
    weights.push_back(std::max(curvature, threshold));
  }
  void append(const RowSample& more) {
    rows.insert(rows.end(), more.rows.begin(), more.rows.end());
    weights.insert(weights.end(), more.weights.begin(), more.weights.end());
  }

  std::vector<Index> rows;
  std::vector<double> weights;  // the curvature that each stands for
  double owed = 0;
};

// Adds the products of 1 and the request's leading columns.
void add_sampled_products(const Dataset& data, const PassRequest& request, const RowSample& sample,
                          SymmetricMatrix& products, Job& job);

}  // namespace linregc
