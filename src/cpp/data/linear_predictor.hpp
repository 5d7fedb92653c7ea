// The linear predictor, X * coef + intercept, for every row in float64.
#pragma once

#include "data/checks.hpp"

namespace linregc {

// Computes it in chunks of rows, on the job's threads. For each chunk and each target, calls
// visit(chunk, first row, row count, target, values).
class LinearPredictor {
 public:
  LinearPredictor(const LinearModel& model, const Design& X, Missing missing = Missing::raise)
      : model_(model),
        X_(X),
        missing_(missing),
        entries_(X.entries()),
        chunk_rows_(rows_per_chunk(X.rows(), entries_)),
        count_(divide_up(X.rows(), chunk_rows_)) {}

  [[nodiscard]] Index count() const { return count_; }

  // With `direct`, the values of a single target are written there, at their rows.
  template <class Visit>
  void for_each(Job& job, const Visit& visit, double* direct = nullptr) const {
    std::atomic<bool> finite{true};
    job.expect_rows(X_.rows());
    job.parallel_for(count_, (entries_ + (2 * real(X_.rows()))) * real(model_.targets()),
                     [&](Index chunk) {
                       const Index first = chunk * chunk_rows_;
                       const Index count = std::min(chunk_rows_, X_.rows() - first);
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
  // A chunk reads enough of X to repay its task, and its values stay in the cache.
  static Index rows_per_chunk(Index rows, double entries) {
    constexpr double kEntries = 4e5;
    constexpr Index kMaxRows = 8192;
    constexpr Index kVector = 8;  // rows in the widest vector
    const auto wanted = static_cast<Index>(kEntries * real(rows) / (entries + 1));
    return std::clamp(round_up(wanted, kVector), kVector, kMaxRows);
  }

  const LinearModel& model_;
  Design X_;
  Missing missing_;
  double entries_;
  Index chunk_rows_;
  Index count_;
};

}  // namespace linregc
