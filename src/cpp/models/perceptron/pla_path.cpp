#include "models/perceptron/pla_path.hpp"

#include "runtime/switches.hpp"

namespace linregc {
namespace {

// About a millisecond of work.
constexpr Index kPathValuesBetweenChecks = 1'000'000;
// The moving average of the gaps between mistakes remembers about this many of them.
constexpr double kGapMemory = 16;
// Once draws of one row in this many have all been right, a scan of every row is quicker.
constexpr Index kRowsPerDraw = 64;
// A shorter row spans too few cache lines to be worth prefetching.
constexpr Index kMaxUnfetchedColumns = 32;
constexpr Index kNoLimit = std::numeric_limits<Index>::max();

}  // namespace

PlaPath::PlaPath(const TrainingSet& training, const ClassifierOptions& options,
                 std::optional<Index> max_epochs, Job& job)
    : training_(training),
      job_(job),
      order_(options.order),
      max_updates_(options.max_updates),
      start_(starting_models(
          training.X, 1, [&](Index row, Index /*model*/) { return training.labels.signs[row]; },
          options, job)),
      weights_(training.screen.padded_size()),
      screen_weights_(training.screen.copy_size()),
      visits_left_(std::min(max_epochs.value_or(kNoLimit), kNoLimit / training.X.rows()) *
                   training.X.rows()),
      random_(options.seed) {
  training.units.from_model(start_, weights_.data());
  if (options.history) trail_.emplace(training, start_, weights_.data());
  training.screen.copy_weights(weights_.data(), screen_weights_.data());
}

void PlaPath::count_work(Index values) {
  work_ += values;
  if (work_ < kPathValuesBetweenChecks) return;
  work_ = 0;
  job_.set_steps(updates_, max_updates_);
  job_.checkpoint();
}

const Standardiser::Row& PlaPath::standardised(Index row) {
  if (row != row_read_) {
    if (training_.X.cols() > kMaxUnfetchedColumns) training_.X.prefetch(row, 1);
    training_.units.read_row(training_.X, row, row_);
  }
  row_read_ = row;
  count_work(length(row_.values) + 50);
  return row_;
}

// The definition of a mistake. The screen only ever predicts what this would say.
bool PlaPath::is_mistake(Index row) {
  const Standardiser::Row& z = standardised(row);
  return training_.labels.signs[row] * plain_score(z, weights_.data(), training_.X, row) <= 0;
}

void PlaPath::update(Index row) {
  training_.update(row, standardised(row), weights_.data());
  constexpr Index kItself = 0;
  if (trail_) trail_->add(row, &kItself, 1, weights_.data());
  training_.screen.copy_weights(weights_.data(), screen_weights_.data());
  const Index gap = row + 1 - next_row_ + (row < next_row_ ? training_.X.rows() : 0);
  mean_gap_ += (real(gap) - mean_gap_) / kGapMemory;
  next_row_ = row + 1;
  ++updates_;
}

void PlaPath::update_while_frequent(StandardRows& rows) {
  if (order_ != Order::cyclic || training_.screen.is_empty()) return;
  if (switches::gap_without_screen.is_exceeded_by(mean_gap_)) return;
  constexpr Index kRowsJudged = 256;  // between two estimates of the gap
  const auto walk = kernels::active<kernels::WalkKernels>().walk;
  std::array<Index, kernels::kBlockRows> updated;
  Index row = next_row_;
  Index visits = visits_left_;
  Index recent_rows = 0;
  Index updates_before = updates_;
  while (!switches::gap_without_screen.is_exceeded_by(mean_gap_) && visits > 0 &&
         updates_ < max_updates_) {
    if (row == training_.X.rows()) row = 0;
    kernels::PlainRows run = rows.from(row);
    run.count = std::min(run.count, visits);
    const Index max_updates = std::min(max_updates_ - updates_, trail_ ? trail_->room() : kNoLimit);
    kernels::Walked done = walk(run, &training_.labels.signs[row], training_.fit_intercept ? 1 : 0,
                                max_updates, weights_.data(), updated.data());
    const bool stopped_in_doubt = done.rows < run.count && done.updates < max_updates;
    if (stopped_in_doubt) {
      if (is_mistake(row + done.rows)) {
        training_.update(row + done.rows, row_, weights_.data());
        updated[done.updates++] = done.rows;
      }
      ++done.rows;
    }
    // Rows after the last mistake are not counted as visited, since the screen starts from there.
    if (done.updates > 0) {
      const Index passed = updated[done.updates - 1] + 1;
      next_row_ = row + passed;
      visits_left_ = visits - passed;
      updates_ += done.updates;
      if (trail_) trail_->add(row, updated.data(), done.updates, weights_.data());
    }
    row += done.rows;
    visits -= done.rows;
    count_work(done.rows * (run.cols + 10));
    recent_rows += done.rows;
    if (recent_rows < kRowsJudged) continue;
    mean_gap_ = real(recent_rows) / real(1 + updates_ - updates_before);
    recent_rows = 0;
    updates_before = updates_;
  }
  training_.screen.copy_weights(weights_.data(), screen_weights_.data());
}

// Calls visit(row) for each mistake from `first` to `last`, until it returns true.
template <class Visit>
Index PlaPath::scan(Index first, Index last, const Visit& visit) {
  constexpr Index kRowsPerScan = 16'384;
  for (; first < last; first += kRowsPerScan) {
    const Index end = std::min(last, first + kRowsPerScan);
    const Index row = training_.screen.find(
        screen_weights_.data(), first, end,
        [&](Index i, bool surely) { return (surely || is_mistake(i)) && visit(i); });
    count_work(((row - first) * length(row_.values) / 4) + (row - first));
    if (row < end) return row;
  }
  return last;
}

std::optional<Index> PlaPath::next_in_cycle() {
  const Index n = training_.X.rows();
  for (const auto& [first, last] : {std::pair(next_row_, n), std::pair(Index{0}, next_row_)}) {
    const Index end = first + std::min(last - first, visits_left_);
    const Index row = scan(first, end, [](Index /*row*/) { return true; });
    visits_left_ -= std::min(row + 1, end) - first;
    if (row < end) return row;
  }
  return {};
}

std::optional<Index> PlaPath::next_drawn() {
  const Index n = training_.X.rows();
  const Random before = random_;
  const Index visits_before = visits_left_;
  for (Index tries = 1 + (n / kRowsPerDraw); tries > 0 && visits_left_ > 0; --tries) {
    --visits_left_;
    if (const Index row = random_.below(n); is_mistake(row)) return row;
  }
  // Mistakes are rare, so it is quicker to find them all, and then go on drawing.
  std::vector<bool> wrong(n);
  bool any = false;
  scan(0, n, [&](Index row) {
    wrong[row] = true;
    any = true;
    return false;  // go on to the end
  });
  while (any && visits_left_ > 0) {
    --visits_left_;
    if (const Index row = random_.below(n); wrong[row]) return row;
    count_work(4);
  }
  if (!any) {  // the plain algorithm would have stopped without drawing
    random_ = before;
    visits_left_ = visits_before;
  }
  return {};
}

std::optional<Index> PlaPath::next_mistake() {
  const std::optional<Index> row = order_ == Order::cyclic ? next_in_cycle() : next_drawn();
  if (row || visits_left_ == 0 || training_.units.is_identity) return row;
  // Mapping the weights back rounds them, which can spoil a row that lies close to the boundary.
  const TrainingSet::Errors mistakes = errors();
  if (mistakes.count == 0) return {};
  --visits_left_;
  return mistakes.first;
}

}  // namespace linregc
