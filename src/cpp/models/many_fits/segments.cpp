#include "models/many_fits/segments.hpp"

#include <cmath>

#include "models/many_fits/decayed_sums.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// A task takes segments until it has about this much work, which is some milliseconds.
constexpr Index kWorkPerTask = 40'000'000;

}  // namespace

Segments::Segments(FitTable& table, const Windows& windows) : table_(table), windows_(windows) {
  if (windows.has_halflife()) find_remembered();
  const std::vector<Index>& starts = windows_.starts();
  for (Index group = 0; group + 1 < length(starts); ++group) {
    Index pivot = starts[group];
    while (pivot < starts[group + 1]) pivot = add_block(group, pivot);
  }
}

void Segments::find_remembered() {
  remembered_.resize(windows_.rows());
  const std::vector<Index>& starts = windows_.starts();
  for (Index group = 0; group + 1 < length(starts); ++group) {
    Index start = starts[group];
    for (Index place = start; place < starts[group + 1]; ++place) {
      start = std::max(start, windows_.first(group, place));
      while (start < place && windows_.halflives(start, place) >= kForgotten) ++start;
      remembered_[place] = start;
      tick_();
    }
  }
}

Step Segments::advance(Segment& s) const {
  Step step{-1, -1};
  // The same as below, when windows move a row at a time.
  if (!windows_.length().duration && !windows_.length().time_halflife) {
    if (s.tail < s.end) step.joins = s.tail++;
    if (s.head < s.pivot) step.leaves = s.head++;
    return step;
  }
  if (s.tail < s.end && s.head == first(s.group, s.tail)) step.joins = s.tail++;
  const Index next_start = s.tail < s.end ? first(s.group, s.tail) : s.pivot;
  if (s.head < next_start) step.leaves = s.head++;
  return step;
}

// The pivot is in all the block's windows, so the usable row nearest to that is their origin.
Index Segments::find_origin(const Segment& block) {
  for (Index place = block.pivot; place < block.end; ++place) {
    if (table_.is_usable(windows_.row(place))) return windows_.row(place);
  }
  for (Index place = block.pivot - 1; place >= block.head; --place) {
    if (table_.is_usable(windows_.row(place))) return windows_.row(place);
  }
  return -1;
}

// Lists the segments of a block, and returns the next pivot.
Index Segments::add_block(Index group, Index pivot) {
  Segment s{group, pivot, pivot, first(group, pivot), pivot};
  const Index stop = windows_.starts()[group + 1];
  Index steps = 0;
  Index start = s.head;  // never after the pivot, so there is at least one step
  do {
    ties_ += windows_.is_tied(s.end) ? 1 : 0;
    ++s.end;
    longest_window_ = std::max(longest_window_, s.end - start);
    const Index next = s.end < stop ? first(group, s.end) : stop;
    steps += std::max<Index>(1, std::min(next, pivot) - start);
    start = next;
    tick_();
  } while (start <= pivot);
  s.origin = find_origin(s);
  const Index segment_length = divide_up(steps, divide_up(steps, kMaxSegment));
  longest_segment_ = std::max(longest_segment_, segment_length);
  const bool has_cores = segment_length < steps;
  if (has_cores) core_starts_.push_back(core_starts_.back());
  for (Index left = steps; left > 0; left -= segment_length) {
    s.steps = std::min(segment_length, left);
    if (has_cores) s.core = core_starts_.back()++;
    segments_.push_back(s);
    if (left <= segment_length) break;
    for (Index i = 0; i < segment_length; ++i) advance(s);
  }
  return s.end;
}

Index Segments::stretch(Index sums) const {
  return switches::window_heads_at_once.is_exceeded_by(longest_segment_ * sums)
             ? static_cast<Index>(std::sqrt(real(longest_segment_)))
             : longest_segment_;
}

void Segments::sort_by_row() {
  // Where groups are interleaved, this gives the lanes rows that share their cache lines.
  const auto by_row = [&](const Segment& a, const Segment& b) {
    tick_();
    const auto row = [&](const Segment& s) { return windows_.row(std::min(s.tail, s.end - 1)); };
    return row(a) < row(b);
  };
  if (!std::is_sorted(segments_.begin(), segments_.end(), by_row))
    std::sort(segments_.begin(), segments_.end(), by_row);
}

void Segments::for_each_batch(Index records,
                              const std::function<void(FitBatch&, const Lanes&)>& visit) {
  sort_by_row();
  const Index record_size = table_.problem.record_size;
  const Index work_per_segment = longest_segment_ * record_size * (20 + table_.problem.features);
  const Index per_task = round_up(divide_up(kWorkPerTask, work_per_segment), kMaxLanes);
  Job& job = table_.job;
  const Index count = length(segments_);
  const Index steps = (core_starts_.back() > 0 ? 2 : 1) * count;
  job.set_steps(done_, steps);
  const double cycles = 6 * real(windows_.rows()) * real(record_size);
  job.parallel_for(divide_up(count, per_task), cycles, [&](Index task) {
    FitBatch batch(table_, 2 * longest_segment_, records);
    Lanes lanes{};
    const Index last = std::min(count, (task + 1) * per_task);
    for (Index first = task * per_task; first < last; first += batch.lanes()) {
      for (Index lane = 0; lane < batch.lanes(); ++lane)
        lanes.segments[lane] = first + lane < last ? segments_[first + lane] : Segment{};
      load(batch, lanes);
      visit(batch, lanes);
    }
    job.set_steps(done_ += last - (task * per_task), steps);
    job.checkpoint();
  });
}

// Works out the steps, and loads their rows: the heads backwards, and then the tails.
void Segments::load(FitBatch& batch, Lanes& lanes) const {
  lanes.length = 0;
  for (const Segment& s : lanes.segments) lanes.length = std::max(lanes.length, s.steps);
  const Index count = lanes.length;
  const auto row = [&](Index place) { return place < 0 ? -1 : windows_.row(place); };
  for (Index lane = 0; lane < batch.lanes(); ++lane) {
    Segment s = lanes.segments[lane];
    auto& steps = lanes.steps[lane];
    for (Index i = 0; i < count; ++i) steps[i] = i < s.steps ? advance(s) : Step{-1, -1};
    batch.set_origin(lane, s.origin);
    batch.load(lane, 0, count, [&](Index i) { return row(steps[count - 1 - i].leaves); });
    batch.load(lane, count, count, [&](Index i) { return row(steps[i].joins); });
  }
}

}  // namespace linregc
