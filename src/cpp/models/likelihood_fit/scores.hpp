// Each row's term in the gradient of a likelihood, along the directions that a request has.
#pragma once

#include "data/split_reader.hpp"
#include "inference/meat.hpp"
#include "likelihood/request.hpp"

namespace linregc {

// Writes direction k, which is as exact_rows() gives it. The request must have room for it.
void set_direction(Index k, const Matrix<DD>& direction, PassRequest& request);

class LikelihoodScores {
 public:
  // The first two must outlive it, and it the scores. `own_bread` is as Sandwich gives it. Unless
  // `noise` is 0, a distribution's row of leverage 1, which says nothing of its own noise, takes
  // that.
  LikelihoodScores(const Dataset& data, const PassRequest& request,
                   std::vector<double> own_bread = {}, double noise = 0);

  [[nodiscard]] Scores scores(Job& job) const;

 private:
  class Reader;

  const PassRequest& request_;
  Split split_;
  Matrix<DD> coef_;
  std::vector<Matrix<DD>> directions_;
  std::vector<double> own_bread_;
  double noise_;
};

// Answers any request: one with directions here, and the others by sum_rows().
PassSums answer_request(const Dataset& data, const PassRequest& request, Job& job);

}  // namespace linregc
