// The float64 pass: X * coef + intercept, for every row.
#pragma once

#include "data/checks.hpp"

namespace linregc {

// Scores the rows of X in chunks, on the job's threads. For each chunk and each target, calls
// visit(chunk, first row, row count, target, scores).
class ScoreChunks {
 public:
  ScoreChunks(const LinearModel& model, const Design& X, Missing missing = Missing::raise)
      : model_(model),
        X_(X),
        missing_(missing),
        entries_(X.entries()),
        size_(std::clamp<Index>(
            round_up(static_cast<Index>(4e5 * real(X.rows()) / (entries_ + 1)), 8), 8, 8192)),
        count_(divide_up(X.rows(), size_)) {}

  [[nodiscard]] Index count() const { return count_; }

  // With `direct`, the scores of a single target are written there, at their rows.
  template <class Visit>
  void for_each(Job& job, const Visit& visit, double* direct = nullptr) const {
    std::atomic<bool> finite{true};
    job.expect_rows(X_.rows());
    job.parallel_for(count_, (entries_ + (2 * real(X_.rows()))) * real(model_.targets()),
                     [&](Index chunk) {
                       const Index first = chunk * size_;
                       const Index count = std::min(size_, X_.rows() - first);
                       std::vector<double> buffer(direct == nullptr ? count : 0);
                       double* out = direct == nullptr ? buffer.data() : direct + first;
                       for (Index t = 0; t < model_.targets(); ++t) {
                         const double* coef = model_.coef.data() + (t * X_.cols());
                         if (!X_.multiply(first, count, coef, model_.intercept[t], out))
                           finite = false;
                         visit(chunk, first, count, t, out);
                         job.checkpoint();
                       }
                       job.finish_rows(count);
                     });
    if (!finite) require_finite("X", X_, job, missing_ == Missing::drop);
  }

 private:
  const LinearModel& model_;
  Design X_;
  Missing missing_;
  double entries_;
  Index size_;
  Index count_;
};

}  // namespace linregc
