// Thousands of small regressions in one call: one for each group of rows, or for each window.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "linregc/least_squares.hpp"

namespace linregc {

class LINREGC_API Windows;

// The rows that share each key. Keys need not be sorted or contiguous.
class LINREGC_API Groups {
 public:
  // Sorting may take long, so `options.progress` is asked whether to go on.
  Groups(const Index* keys, Index rows, const RunOptions& options = {});
  // All the rows in one group, whose key is 0.
  explicit Groups(Index rows) : keys_{0}, starts_{0, std::max<Index>(rows, 0)} {}

  [[nodiscard]] const std::vector<Index>& keys() const { return keys_; }  // distinct and ascending
  [[nodiscard]] Index count() const { return static_cast<Index>(keys_.size()); }
  [[nodiscard]] Index rows() const { return starts_.back(); }
  [[nodiscard]] Index size(Index group) const { return starts_[group + 1] - starts_[group]; }
  // A group's rows are in their original order.
  [[nodiscard]] Index row(Index group, Index i) const {
    return order_.empty() ? starts_[group] + i : order_[starts_[group] + i];
  }

 private:
  friend class Windows;

  std::vector<Index> keys_;
  std::vector<Index> starts_;
  std::vector<Index> order_;  // empty if the keys came sorted
};

// At most one of `rows` and `duration` is given. With neither, a window starts where its group
// does.
struct WindowLength {
  std::optional<Index> rows;
  // In the units of the times. The window of a row at time t holds those in (t - duration, t].
  std::optional<std::uint64_t> duration;
  // With at most one of these, a row's weight is multiplied by 0.5^(age / half-life). The age is in
  // rows, or in the units of the times. Rows of equal time then share a fit, unless `rows` is
  // given.
  std::optional<double> halflife = std::nullopt;
  std::optional<double> time_halflife = std::nullopt;
  // For lengths that vary, as months do: null, or a time for each row. A window of a duration then
  // holds only later times, and never starts before the previous window. Only the constructor of
  // Windows reads it.
  const Index* after = nullptr;
};

// The window of each row. Rows have places, in the order of their groups, then of their times, and
// then of the input. A window is a range of places within one group.
class LINREGC_API Windows {
 public:
  // `times` is null, or has one for each of the groups' rows.
  Windows(Groups groups, const Index* times, const WindowLength& length,
          const RunOptions& options = {});

  [[nodiscard]] const WindowLength& length() const { return length_; }
  [[nodiscard]] Index rows() const { return groups_.rows(); }
  // The first place of each group, and then rows().
  [[nodiscard]] const std::vector<Index>& starts() const { return groups_.starts_; }
  [[nodiscard]] Index row(Index place) const {
    return groups_.order_.empty() ? place : groups_.order_[place];
  }
  // The first place in the window of a place in that group.
  [[nodiscard]] Index first(Index group, Index place) const {
    if (!firsts_.empty()) return firsts_[place];
    return std::max(groups_.starts_[group], length_.rows ? place + 1 - *length_.rows : 0);
  }
  // Whether the place has the next one's window, as equal times do in a duration. If not, its
  // window ends with it.
  [[nodiscard]] bool is_tied(Index place) const { return !tied_.empty() && tied_[place] != 0; }

  [[nodiscard]] bool has_halflife() const { return length_.halflife || length_.time_halflife; }
  // The half-lives from one place to a later one of its group. There must be a half-life.
  [[nodiscard]] double halflives(Index from, Index to) const;

  // For each row, the row `lag` places earlier in its group, or -1. With a positive lag it is never
  // one whose window holds the row, but then the last that is not.
  [[nodiscard]] std::vector<Index> earlier_rows(Index lag) const;

 private:
  Groups groups_;
  WindowLength length_;
  std::vector<Index> firsts_;  // these two are empty without a duration
  std::vector<std::uint8_t> tied_;
  std::vector<Index> times_;  // of each place, if the half-life is a time
};

struct ManyFitsOptions : RegressionOptions {
  // A fit with fewer usable rows is NaN, with rank 0. By default that is the number of
  // parameters, and a window of so many rows must also have reached its full length.
  std::optional<Index> min_rows;
  Missing missing = Missing::raise;
  Covariance covariance = Covariance::automatic;  // classical, or for groups hc0 to hc3 too
  // Frequencies count towards min_rows, but not towards a window's length.
  WeightKind weight_kind = WeightKind::relative;
};

// Where to write the results, one fit after another. Each is as in LeastSquaresFit.
// Those left null are skipped.
struct ManyFits {
  double* coef = nullptr;                // fits x targets x features
  double* intercept = nullptr;           // fits x targets
  double* coef_stderr = nullptr;         // fits x targets x features
  double* intercept_stderr = nullptr;    // fits x targets
  double* r2 = nullptr;                  // fits x targets
  Index* n_samples = nullptr;            // fits
  Index* rank = nullptr;                 // fits
  double* sigma = nullptr;               // fits x targets
  double* degrees_of_freedom = nullptr;  // fits: for t tests, and fractional with a half-life
};

struct ManyFitsSummary : Warnings {
  Index too_short = 0;       // fits that are NaN
  Index rank_deficient = 0;  // fits of least norm
};

// Makes groups.count() fits, in the order of groups.keys().
LINREGC_API ManyFitsSummary grouped_least_squares(const MatrixView& X, const MatrixView& y,
                                                  const Groups& groups, const ManyFits& out,
                                                  const ManyFitsOptions& options = {});

// Makes X.rows fits: fit i is of the window that ends at row i. With no window, it starts at row 0.
LINREGC_API ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                                  std::optional<Index> window, const ManyFits& out,
                                                  const ManyFitsOptions& options = {});

// The same with any windows. Fit i is still that of row i.
LINREGC_API ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                                  const Windows& windows, const ManyFits& out,
                                                  const ManyFitsOptions& options = {});

// Fits to predict from, laid out as in ManyFits.
struct ManyModels {
  const double* coef = nullptr;
  const double* intercept = nullptr;
  Index count = 0;
  Index targets = 1;
  Index features = 0;
};

// Predicts row i by fit number fit_of_row[i], or as NaN if that is negative. `out` is X.rows x
// targets.
LINREGC_API void predict_each(const ManyModels& models, const MatrixView& X,
                              const Index* fit_of_row, double* out, const RunOptions& options = {},
                              Missing missing = Missing::raise);

}  // namespace linregc
