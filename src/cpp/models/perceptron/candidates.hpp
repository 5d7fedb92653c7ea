// PLA's path does not depend on the pocket. So it runs a batch of updates ahead, and one pass over
// the rows then scores them all.
#pragma once

#include <numeric>

#include "models/perceptron/pla_path.hpp"

namespace linregc {

struct Candidate {
  LinearModel model;
  Index errors = 0;
  Index update = 0;
};

class Candidates {
 public:
  // A batch is as long as lets its weights stay in the L2 cache, up to a length that already repays
  // a pass.
  static constexpr Index kWeightsPerBatch = 262'144;
  static constexpr Index kMaxBatch = 1024;
  Candidates(const TrainingSet& training, PlaPath& path, Index max_updates)
      : training_(training),
        path_(path),
        max_updates_(max_updates),
        copies_(std::clamp<Index>(kWeightsPerBatch / training.X.cols(), 1, kMaxBatch),
                training.screen.copy_size()) {}

  // Makes the next updates. False if none was left to make.
  bool next_batch() {
    models_.clear();
    while (!ended_ && length(models_) < copies_.rows() && path_.updates() < max_updates_) {
      const std::optional<Index> row = path_.next_mistake();
      ended_ = !row;
      if (!row) break;
      path_.update(*row);
      std::copy(path_.screen_copy().begin(), path_.screen_copy().end(), copies_[length(models_)]);
      models_.push_back(path_.model());
    }
    return !models_.empty();
  }

  // The batch's first weights with the fewest errors; or, if none makes fewer than `limit`, a
  // stand-in with that many. The screen gives each a lower bound, and few are then worth counting
  // exactly.
  Candidate best(Index limit, Job& job) {
    Candidate best{{}, limit, 0};
    std::vector<bool> counted(models_.size());
    const auto would_win = [&](Index c, Index errors) {
      if (errors != best.errors) return errors < best.errors;
      return update_of(c) < best.update;
    };
    const auto count = [&](Index c) {
      if (counted[c]) return;
      counted[c] = true;
      const Index errors = training_.errors(models_[c], copies_[c], job).count;
      if (would_win(c, errors)) best = {std::move(models_[c]), errors, update_of(c)};
    };
    const std::vector<Index> lower_bounds =
        training_.screen.count_surely_wrong(copies_, length(models_), job, [&](Index leader) {
          count(leader);
          return best.errors;
        });
    std::vector<Index> order(models_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return lower_bounds[a] < lower_bounds[b]; });
    for (const Index c : order) {
      if (!would_win(c, lower_bounds[c])) break;
      count(c);
    }
    return best;
  }

 private:
  [[nodiscard]] Index update_of(Index c) const { return path_.updates() - length(models_) + 1 + c; }

  const TrainingSet& training_;
  PlaPath& path_;
  Index max_updates_;
  Matrix<kernels::Pair> copies_;  // the screen's copy of each of the batch's weights
  std::vector<LinearModel> models_;
  bool ended_ = false;
};

}  // namespace linregc
