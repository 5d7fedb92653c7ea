// The lanes make most fits. Those that they leave are made here, one at a time.
//
// As in segments.hpp, a window is a head and a tail, and nothing is ever subtracted. But the sums
// are centred and carry their own units, since the rows that matter may drift far from any fixed
// origin. Tasks of a fixed size take the rows before their own from a tree, so threads change no
// bit.
#include "models/many_fits/decaying.hpp"

#include <cmath>
#include <utility>

#include "models/many_fits/decayed_sums.hpp"
#include "models/many_fits/decaying_lanes.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

constexpr Index kMinLeafRows = 128;
// A task may hold a head for each of its places, with about this many products in all.
constexpr Index kProductsInATask = 1 << 20;
constexpr Index kMinTaskRows = 64;
constexpr Index kMaxTaskRows = 4096;

class Decaying {
 public:
  Decaying(FitTable& table, const Windows& windows)
      : table_(table),
        windows_(windows),
        segments_(table, windows),
        leaf_(std::max(kMinLeafRows, 8 * table.data.columns())) {}

  Index run() {
    if (table_.can_batch && table_.suits_lanes &&
        !switches::window_features_in_lanes.is_exceeded_by(table_.problem.features)) {
      is_left_ = fit_decaying_in_lanes(table_, windows_, segments_);
    } else {
      is_left_.assign(windows_.rows(), 1);
    }
    const std::vector<Task> tasks = list_tasks();
    Index places = 0;
    for (const Task& task : tasks) places += task.stop - task.first;
    const double cycles = 300 * real(places) * real(table_.problem.record_size);
    if (length(tasks) > 1) build_tree(tasks, cycles);
    std::atomic<Index> done{0};
    table_.job.parallel_for(length(tasks), cycles, [&](Index task) {
      const auto [first, stop] = tasks[task];
      for (Index pivot = first; pivot < stop;) pivot = fit_block(pivot, stop);
      table_.job.set_steps(done += stop - first, places);
    });
    return segments_.different_windows();
  }

 private:
  // Places whose first and last have fits left to make.
  struct Task {
    Index first;
    Index stop;
  };

  [[nodiscard]] std::vector<Task> list_tasks() const {
    const Index per_task =
        std::clamp(kProductsInATask / table_.problem.record_size, kMinTaskRows, kMaxTaskRows);
    std::vector<Task> tasks;
    for (Index place = 0; place < windows_.rows(); ++place) {
      if (is_left_[place] == 0) continue;
      const bool is_near = !tasks.empty() && place < tasks.back().first + per_task &&
                           place < tasks.back().stop + leaf_;
      if (!is_near) tasks.push_back({place, place});
      tasks.back().stop = place + 1;
    }
    return tasks;
  }

  [[nodiscard]] Index group_of(Index place) const {
    const std::vector<Index>& starts = windows_.starts();
    return std::upper_bound(starts.begin(), starts.end(), place) - starts.begin() - 1;
  }

  // Node i of level k has the places from i * (leaf_ << k) on. One that spans groups stays empty,
  // as does one with a leaf that is in no task's windows.
  void build_tree(const std::vector<Task>& tasks, double cycles) {
    std::vector<bool> is_needed(divide_up(windows_.rows(), leaf_));
    Index leaf = 0;
    for (const Task& task : tasks) {
      leaf = std::max(leaf, segments_.first(group_of(task.first), task.first) / leaf_);
      for (; leaf * leaf_ < task.stop; ++leaf) is_needed[leaf] = true;
    }
    for (Index size = leaf_; size <= windows_.rows(); size *= 2) {
      std::vector<DecayedSums> level(windows_.rows() / size);
      table_.job.parallel_for(length(level), cycles / real(size / leaf_), [&](Index i) {
        const Index first = i * size;
        const auto leaves = is_needed.begin() + (first / leaf_);
        const auto end = leaves + (size / leaf_);
        if (group_of(first) == group_of(first + size - 1) && std::find(leaves, end, false) == end)
          level[i] = sums_of(first, first + size);
      });
      tree_.push_back(std::move(level));
    }
  }

  void append(DecayedSums& sums, Index place) const {
    const Index row = windows_.row(place);
    if (table_.is_usable(row))
      sums = join(std::move(sums), sums_of_row(table_, row, place), windows_);
    table_.job.checkpoint();
  }

  // Of places `first` to `stop`, not included.
  [[nodiscard]] DecayedSums sums_of(Index first, Index stop) const {
    DecayedSums sums;
    while (first < stop) {
      Index levels = 0;
      while (levels < length(tree_) && first % (leaf_ << levels) == 0 &&
             first + (leaf_ << levels) <= stop)
        ++levels;
      if (levels == 0) {
        append(sums, first++);
        continue;
      }
      const Index size = leaf_ << (levels - 1);
      sums = join(std::move(sums), tree_[levels - 1][first / size], windows_);
      first += size;
    }
    return sums;
  }

  // Fits the windows that hold the pivot and end before `stop`. Returns the next pivot.
  Index fit_block(Index pivot, Index stop) {
    const Index group = group_of(pivot);
    stop = std::min(stop, windows_.starts()[group + 1]);
    std::vector<Index> firsts;
    for (Index place = pivot; place < stop; ++place) {
      const Index start = segments_.first(group, place);
      if (start > pivot) break;
      firsts.push_back(start);
    }
    const Index end = pivot + length(firsts);
    const auto first = [&](Index place) { return firsts[place - pivot]; };

    DecayedSums window = sums_of(first(end - 1), pivot);
    std::vector<DecayedSums> heads;  // one for each start but the last, with the earliest on top
    for (Index place = end - 1; place > pivot; --place) {
      if (first(place - 1) == first(place)) continue;
      DecayedSums longer = join(sums_of(first(place - 1), first(place)), window, windows_);
      heads.push_back(std::exchange(window, std::move(longer)));
    }
    const bool has_one_start = heads.empty();
    DecayedSums tail;
    for (Index place = pivot; place < end; ++place) {
      if (place > pivot && first(place) != first(place - 1)) {
        window = std::move(heads.back());
        heads.pop_back();
      }
      append(has_one_start ? window : tail, place);
      if (is_left_[place] == 0 || windows_.is_tied(place)) continue;
      if (has_one_start) {
        fit(window, first(place), place);
      } else {
        fit(join(window, tail, windows_), first(place), place);
      }
      table_.copy_to_tied_rows(windows_, place);
    }
    return end;
  }

  void fit(const DecayedSums& sums, Index first, Index last) const {
    const Index row = windows_.row(last);
    const Index rows = sums.once.moments.rows;
    if (table_.is_too_short(row, rows)) {
      table_.write_too_short(row, rows);
      return;
    }
    // Only a penalty depends on a factor that all the weights share.
    const bool is_ridge = table_.problem.penalty != nullptr;
    std::optional<LeastSquaresFit> result;
    if (is_ridge && sums.newest < last) {
      Discounted now = sums.once;
      now.halve(windows_.halflives(sums.newest, last));
      result = table_.fit_moments(now.moments);
    } else {
      result = table_.fit_moments(sums.once.moments);
    }
    if (!result) result = fit_rows(first, is_ridge ? last : sums.newest);
    if (!result) {
      table_.write_too_short(row, 0);
      return;
    }
    const auto for_each_row = [&](const std::function<void(const Moments&, double)>& visit) {
      for (Index place = first; place <= sums.newest; ++place) {
        if (!table_.is_usable(windows_.row(place))) continue;
        visit(moments_of_row(table_, windows_.row(place)),
              std::exp2(-windows_.halflives(place, sums.newest)));
        table_.job.checkpoint();
      }
    };
    const double freedom =
        is_ridge ? kNaN : correct_errors(sums, for_each_row, table_.problem.fit_intercept, *result);
    result->n_samples = rows;
    table_.write(row, std::move(*result), freedom);
  }

  // As a single fit, for when the sums cannot vouch for their digits. Nothing if no weight is left.
  [[nodiscard]] std::optional<LeastSquaresFit> fit_rows(Index first, Index last) const {
    std::vector<Index> rows;
    std::vector<double> weights;
    for (Index place = last; place >= first; --place) {
      const double age = windows_.halflives(place, last);
      const Index row = windows_.row(place);
      const double weight = table_.is_usable(row) ? table_.data.weight(row) * std::exp2(-age) : 0;
      if (weight == 0) continue;
      rows.push_back(row);
      weights.push_back(weight);
    }
    if (rows.empty()) return {};
    const ChosenRows chosen(table_.data, {length(rows), [&](Index i) { return rows[i]; }});
    const MatrixView decayed(weights.data(), length(weights));
    return table_.fit_rows(Dataset(chosen.data.X, chosen.data.y, decayed));
  }

  FitTable& table_;
  const Windows& windows_;
  Segments segments_;
  Index leaf_;
  std::vector<std::uint8_t> is_left_;  // for each place
  std::vector<std::vector<DecayedSums>> tree_;
};

}  // namespace

Index fit_decaying_windows(FitTable& table, const Windows& windows) {
  return Decaying(table, windows).run();
}

}  // namespace linregc
