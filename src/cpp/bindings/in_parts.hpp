// What the bindings of the fits in parts share.
#pragma once

#include "bindings/results.hpp"
#include "inference/elsewhere.hpp"

namespace linregc::bindings {

// A Python `Source`. Such fits keep the GIL, since nearly all their time goes to its `ask`.
struct Source {
  explicit Source(py::handle given)
      : state(to_vector(given.attr("state"))),
        columns(given.attr("columns")),
        weights(given.attr("weights")),
        rows{[ask = py::object(given.attr("ask"))](const std::vector<double>& question,
                                                   bool needs_clusters) {
               return to_vector(ask(to_array(question), needs_clusters));
             },
             Grouping(counts_in(given.attr("cluster_counts")))} {}

  template <class Options>
  [[nodiscard]] Options options(const py::dict& given) const {
    auto out = read_options<Options>(given);
    out.sample_weight = weights.view;
    out.cluster.assign(rows.grouping.cluster_counts.size(), nullptr);
    return out;
  }

  std::vector<double> state;
  Borrowed columns, weights;
  RowsElsewhere rows;

 private:
  static std::vector<Index> counts_in(py::handle list) {
    std::vector<Index> counts;
    for (const py::handle count : list) counts.push_back(count.cast<Index>());
    return counts;
  }
};

}  // namespace linregc::bindings
