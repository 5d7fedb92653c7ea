#include "effects/minimum_degree.hpp"

#include <utility>

#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Eliminating a level merges its cliques into one, so the graph never grows: a quotient graph.
class CliqueGraph {
 public:
  CliqueGraph(const SparsePattern& cliques, Index levels)
      : members_(cliques.columns),
        cliques_(cliques.rows()),
        of_level_(cliques.transposed(levels)),
        list_end_(of_level_.starts.begin() + 1, of_level_.starts.end()),
        seen_in_(levels) {
    for (std::int32_t c = 0; c < cliques.rows(); ++c)
      cliques_[c] = {cliques.starts[c], cliques.starts[c + 1], 0, c};
  }

  // It may stop once it has found more than `enough`.
  const std::vector<std::int32_t>& neighbours(Index level, Index enough) {
    seen_in_[level] = ++search_;
    found_.clear();
    Index at = of_level_.starts[level];
    while (at < list_end_[level] && length(found_) <= enough) {
      std::int32_t& listed = of_level_.columns[at];
      listed = root_of(listed);
      Clique& clique = cliques_[listed];
      if (clique.seen_in == search_) {
        listed = of_level_.columns[--list_end_[level]];
        continue;
      }
      clique.seen_in = search_;
      work += real(clique.end - clique.begin);
      for (Index k = clique.begin; k < clique.end; ++k) {
        if (std::exchange(seen_in_[members_[k]], search_) != search_) found_.push_back(members_[k]);
      }
      ++at;
    }
    return found_;
  }

  // The last search must have found all this level's neighbours.
  void eliminate(Index level) {
    const std::int32_t merged = of_level_.columns[of_level_.starts[level]];
    for (Index at = of_level_.starts[level]; at < list_end_[level]; ++at) {
      Clique& clique = cliques_[of_level_.columns[at]];
      clique.parent = merged;
      work += square(real(clique.end - clique.begin)) / 2;  // what the factor may spend on it
    }
    cliques_[merged].begin = length(members_);
    members_.insert(members_.end(), found_.begin(), found_.end());
    cliques_[merged].end = length(members_);
  }

  double work = 0;

 private:
  struct Clique {
    Index begin;  // in members_
    Index end;
    Index seen_in;        // the last search that met it
    std::int32_t parent;  // the clique that it was merged into, or itself
  };

  std::int32_t root_of(std::int32_t clique) {
    while (cliques_[clique].parent != clique) {
      std::int32_t& parent = cliques_[clique].parent;
      parent = cliques_[parent].parent;  // halves the path for the next search
      clique = parent;
    }
    return clique;
  }

  std::vector<std::int32_t> members_;
  std::vector<Clique> cliques_;
  SparsePattern of_level_;       // each level's cliques, some of them since merged
  std::vector<Index> list_end_;  // of those, as repeats are dropped
  std::vector<Index> seen_in_;
  std::vector<std::int32_t> found_;
  Index search_ = 0;
};

// The levels by a lower bound on their degree. A level of many neighbours, such as a year, is then
// counted again only when it might be next.
class DegreeQueue {
 public:
  explicit DegreeQueue(Index levels) : bound_(levels), with_bound_(1) {
    with_bound_[0].resize(levels);
    std::iota(with_bound_[0].rbegin(), with_bound_[0].rend(), 0);
  }

  [[nodiscard]] Index bound(Index level) const { return bound_[level]; }
  [[nodiscard]] Index least() const { return least_; }

  void set_bound(std::int32_t level, Index bound) {
    if (std::exchange(bound_[level], bound) == bound) return;
    if (bound >= length(with_bound_)) with_bound_.resize(bound + 1);
    with_bound_[bound].push_back(level);
    least_ = std::min(least_, bound);
  }

  // Takes out a level whose bound is the least. There must be one.
  std::int32_t pop() {
    while (true) {
      while (with_bound_[least_].empty()) ++least_;
      const std::int32_t level = with_bound_[least_].back();
      with_bound_[least_].pop_back();
      if (bound_[level] != least_) continue;  // it has moved since
      bound_[level] = -1;
      return level;
    }
  }

 private:
  std::vector<Index> bound_;
  std::vector<std::vector<std::int32_t>> with_bound_;
  Index least_ = 0;
};

}  // namespace

EliminationOrder order_by_minimum_degree(const SparsePattern& cliques, Index levels,
                                         double max_work, Job& job) {
  // Counting so far past the least degree keeps a level out of the way for as many pivots.
  constexpr Index kMargin = 32;
  CliqueGraph graph(cliques, levels);
  DegreeQueue queue(levels);
  EliminationOrder order;
  SparsePattern& fill = order.neighbours;
  for (Index turn = 0; length(order.levels) < levels; ++turn) {
    if (turn % kMargin == 0) job.checkpoint();
    const std::int32_t level = queue.pop();
    const std::vector<std::int32_t>& found = graph.neighbours(level, (2 * queue.least()) + kMargin);
    const Index degree = length(found);
    if (degree > queue.least()) {
      queue.set_bound(level, degree);
      continue;
    }
    graph.eliminate(level);
    if (graph.work > max_work) return order;
    const double fill_per_entry = real(fill.entries() + degree) / real(cliques.entries());
    if (switches::fill_per_entry.is_exceeded_by(fill_per_entry)) break;
    order.levels.push_back(level);
    fill.columns.insert(fill.columns.end(), found.begin(), found.end());
    fill.starts.push_back(fill.entries());
    // Each has lost one neighbour, and now has all the others.
    for (const std::int32_t other : found)
      queue.set_bound(other, std::max(queue.bound(other), degree) - 1);
  }
  order.is_final = true;
  return order;
}

}  // namespace linregc
