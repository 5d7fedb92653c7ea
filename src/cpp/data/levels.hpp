// Keys as dense codes, and what a fit's errors need to know of how its rows belong together.
#pragma once

#include <optional>
#include <vector>

#include "data/dataset.hpp"

namespace linregc {

// The distinct keys of some rows, numbered in ascending order.
struct Levels {
  // Row i has given[source[i]], or given[i] if `source` is empty.
  Levels(const Index* given, Index rows, const std::vector<Index>& source, Job& job);

  static Levels of_each_row(Index rows, Job& job);
  // Those of the pairs of two columns, and those of only some rows.
  static Levels crossed(const Levels& a, const Levels& b, Job& job);
  [[nodiscard]] Levels among(const std::vector<Index>& rows, Job& job) const;

  [[nodiscard]] Index count() const { return length(size); }
  // Whether each level lies within one of the other's.
  [[nodiscard]] bool is_nested_in(const Levels& other) const;

  // The rows of the first level, then those of the second, and so on.
  [[nodiscard]] std::vector<Index> rows_in_order(Job& job) const;

  std::vector<Index> keys;
  std::vector<std::int32_t> of_row;
  std::vector<Index> size;     // each level's rows
  std::vector<Index> one_row;  // and one of them
};

// The rows of positive weight, which alone have neighbours and levels.
class UsedRows {
 public:
  UsedRows(const Dataset& all, bool skips_rows);

  [[nodiscard]] const Dataset& data() const { return chosen_ ? chosen_->data : all_; }
  [[nodiscard]] Levels levels(const Index* keys, Job& job) const;

 private:
  const Dataset& all_;
  std::optional<ChosenRows> chosen_;
  std::vector<Index> source_;  // empty if every row is used
};

class AbsorbedFactors;

struct Grouping {
  // Numbers the options' clusters, times and units. Throws InputError if there are too few.
  Grouping(const UsedRows& rows, const ErrorOptions& options, Job& job);
  // Of rows that are elsewhere, it has only the count of each column's clusters.
  explicit Grouping(std::vector<Index> counts) { set_cluster_counts(std::move(counts)); }

  // Counts only the clusters of these rows, or of all if there are none.
  void count_clusters_among(const std::vector<Index>& rows, Job& job);
  void set_cluster_counts(std::vector<Index> counts);

  // Empty, one column, or two and then their pairs.
  std::vector<Levels> clusters;
  std::vector<Index> cluster_counts;
  std::vector<const Index*> cluster_keys;  // of the one or two columns
  // With `time`, the rows of each time, or of each unit and time. The key of such a cell is
  // unit * times + time, where both count from 0.
  std::optional<Levels> cells;
  Index times = 0;
  Index units = 0;

  // A row's variance is known to be 1 over its weight, as in a step of a likelihood with no
  // dispersion.
  bool has_unit_noise = false;

  // Empty, unless the model must refit for its jackknife. Then it has a row for each cluster: how
  // leaving that out moves the fit, in the coordinates of equations/coordinates.hpp.
  Matrix<double> jackknife_moves;

  const AbsorbedFactors* factors = nullptr;
  // The rank of the absorbed dummies, the rows that have one to themselves, and the parameters that
  // count under clusters.
  Index absorbed = 0;
  Index singletons = 0;
  Index absorbed_outside_clusters = 0;
};

}  // namespace linregc
