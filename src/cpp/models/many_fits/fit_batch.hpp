// One thread's batch of fits, each in a lane of the kernels in kernels/small_fits.hpp.
#pragma once

#include <array>
#include <optional>

#include "models/many_fits/fit_table.hpp"
#include "runtime/machine.hpp"

namespace linregc {

// The doubles in the widest vector of any instruction set.
constexpr Index kMaxLanes = 8;

class FitBatch {
 public:
  // With room for `max_rows` rows in each lane, and for `records` records of sums.
  FitBatch(FitTable& table, Index max_rows, Index records);

  [[nodiscard]] Index lanes() const { return lanes_; }
  [[nodiscard]] double* record(Index i) const {
    return records_ + (i * problem_.record_size * lanes_);
  }
  void clear(double* sums) const { std::fill_n(sums, problem_.record_size * lanes_, 0.0); }

  // A lane's sums are taken about its origin, which is one usable row. While that is among the rows
  // summed, it cannot lie so far from their mean as to cancel many digits. A row of -1 stands for
  // none.
  void set_origin(Index lane, Index row);
  // Takes the first usable one of the rows that the lane has loaded, and returns whether it has
  // one.
  bool find_origin(Index lane, Index rows);

  // Loads `rows` rows into a lane, from its place `first` on. The i-th is row_at(i), or a row of
  // weight 0 if that is negative.
  template <class RowAt>
  void load(Index lane, Index first, Index rows, RowAt row_at) {
    std::array<Index, kernels::kBlockRows> listed;
    for (Index i = 0; i < rows; ++i) listed[i] = row_at(i);
    load_listed(listed.data(), rows, row(first) + lane);
  }

  // Adds loaded rows to `start`. With `keep_each`, `out` gets a record after each row.
  void add_rows(Index first, Index rows, const double* start, double* out, bool keep_each = false);

  // Solves the sum of two records, of which `b` may be null, once a fit is written that needs it.
  void solve(const double* a, const double* b);
  // Writes a lane's solution as fit number `fit`. False if the sums will not do, and the fit must
  // be made from its rows.
  [[nodiscard]] bool write(Index lane, Index fit);

  // The same for a decayed record, and with room for another. False unless the lane vouches for it.
  void solve_decayed(const double* sums, double* scratch);
  [[nodiscard]] bool write_decayed(Index lane, Index fit);

 private:
  void load_listed(Index* listed, Index rows, double* to);
  [[nodiscard]] Index row_size() const {
    return 1 + ((problem_.has_low_parts ? 2 : 1) * problem_.columns);
  }
  [[nodiscard]] double* row(Index place) const { return rows_ + (place * row_size() * lanes_); }
  [[nodiscard]] double total(Index lane, Index at) const {
    return first_sums_[(at * lanes_) + lane] +
           (second_sums_ == nullptr ? 0 : second_sums_[(at * lanes_) + lane]);
  }
  [[nodiscard]] std::optional<Moments> moments(Index lane) const;

  FitTable& table_;
  const kernels::SmallFitProblem& problem_;
  Index lanes_;
  Index rows_between_checks_;
  LargeBuffer storage_;
  double* shift_;
  double* rows_;
  double* work_;
  double* results_;
  double* records_;
  const double* first_sums_ = nullptr;
  const double* second_sums_ = nullptr;
  std::array<double, kMaxLanes> freedom_{};
  std::optional<unsigned> solved_;  // a bit for each lane
};

}  // namespace linregc
