// A regression for each window, in a time that does not depend on the window's length.
//
// Windows are taken in blocks, all of whose windows hold one row, the pivot. So each is a head,
// before the pivot, and a tail, from it on. Heads are summed backwards and tails forwards. Nothing
// is ever subtracted, so an outlier leaves no trace once it is out of the window.
//
// A block goes by in steps. In each, at most one row joins the tail, which completes a window, and
// then at most one leaves the head. To bound the memory, the steps are cut into segments, and each
// segment takes one lane. All its windows share a core: the heads of the later segments and the
// tails of the earlier.
#include <array>

#include "inference/error_options.hpp"
#include "models/many_fits/decaying.hpp"
#include "models/many_fits/fit_batch.hpp"
#include "models/many_fits/row_ranges.hpp"
#include "runtime/messages.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

constexpr Index kMaxSegment = kernels::kBlockRows;

// A task takes segments until it has about this much work, which is some milliseconds.
constexpr Index kWorkPerTask = 40'000'000;

// Whether summing a window afresh costs less than solving shared sums does. A single fit works in
// float64 where it can, and goes through the products of the rows if those are fewer.
bool is_quicker_from_rows(Index rows, Index features) {
  // With enough features, it does for windows of up to features^2 / kCrossover rows.
  constexpr double kCrossover = 12;
  return kCrossover * real(rows) <= square(real(features)) &&
         switches::short_window_features_in_lanes.is_exceeded_by(features);
}

// Some steps of a block. A place is a row's position once the rows are sorted by group and time.
struct Segment {
  Index group = 0;
  Index pivot = 0;
  Index end = 0;   // the block's windows end before this
  Index head = 0;  // the next to leave
  Index tail = 0;  // the next to join
  Index steps = 0;
  Index origin = -1;  // a row
  Index core = -1;    // none if its block has no other segment
};

// Each is a place, or -1.
struct Step {
  Index joins;
  Index leaves;
};

// The segments of one batch.
struct Lanes {
  std::array<Segment, kMaxLanes> segments;
  std::array<std::array<Step, kMaxSegment>, kMaxLanes> steps;
  Index length = 0;  // of the longest
};

class Rolling {
 public:
  Rolling(FitTable& table, const Windows& windows)
      : table_(table),
        windows_(windows),
        ranges_(table, windows),
        record_size_(table.problem.record_size) {}

  // Returns how many different windows there are.
  Index run() {
    const std::vector<Index>& starts = windows_.starts();
    for (Index group = 0; group + 1 < length(starts); ++group) {
      Index pivot = starts[group];
      while (pivot < starts[group + 1]) pivot = add_block(group, pivot);
    }
    const Index features = table_.data.X.cols();
    const Index rows = windows_.rows();
    if (!table_.suits_lanes || is_quicker_from_rows(longest_window_, features) ||
        switches::window_features_in_lanes.is_exceeded_by(features)) {
      table_.job.parallel_for(rows, 1e6 * real(rows), [&](Index place) {
        const auto next = std::upper_bound(starts.begin(), starts.end(), place);
        if (!windows_.is_tied(place)) {
          fit_alone(next - starts.begin() - 1, place);
          table_.copy_to_tied_rows(windows_, place);
        }
        table_.job.set_steps(++done_, rows);
      });
    } else {
      fit_in_lanes();
    }
    return rows - ties_;
  }

 private:
  Step advance(Segment& s) const {
    Step step{-1, -1};
    if (!windows_.length().duration) {  // the same as below, when windows move a row at a time
      if (s.tail < s.end) step.joins = s.tail++;
      if (s.head < s.pivot) step.leaves = s.head++;
      return step;
    }
    if (s.tail < s.end && s.head == windows_.first(s.group, s.tail)) step.joins = s.tail++;
    const Index next_start = s.tail < s.end ? windows_.first(s.group, s.tail) : s.pivot;
    if (s.head < next_start) step.leaves = s.head++;
    return step;
  }

  // The pivot is in all the block's windows, so the usable row nearest to that is their origin.
  Index find_origin(const Segment& block) {
    for (Index place = block.pivot; place < block.end; ++place) {
      if (table_.is_usable(windows_.row(place))) return windows_.row(place);
    }
    for (Index place = block.pivot - 1; place >= block.head; --place) {
      if (table_.is_usable(windows_.row(place))) return windows_.row(place);
    }
    return -1;
  }

  // Lists the segments of a block, and returns the next pivot.
  Index add_block(Index group, Index pivot) {
    Segment s{group, pivot, pivot, windows_.first(group, pivot), pivot};
    const Index stop = windows_.starts()[group + 1];
    Index steps = 0;
    for (Index first = s.head; first <= pivot;) {
      ties_ += windows_.is_tied(s.end) ? 1 : 0;
      ++s.end;
      longest_window_ = std::max(longest_window_, s.end - first);
      const Index next = s.end < stop ? windows_.first(group, s.end) : stop;
      steps += std::max<Index>(1, std::min(next, pivot) - first);
      first = next;
      tick_();
    }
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

  void fit_alone(Index group, Index last) {
    const Index first = windows_.first(group, last);
    const Index fit = windows_.row(last);
    const Index rows = last + 1 - first;
    if (!is_quicker_from_rows(rows, table_.data.X.cols())) {
      const bool is_written = table_.write_moments(fit, ranges_.moments(first, last + 1));
      if (is_written) return;
    }
    table_.write_rows(fit, {rows, [&](Index i) { return windows_.row(first + i); }});
  }

  void fit_in_lanes() {
    // Where groups are interleaved, this gives the lanes rows that share their cache lines.
    const auto by_row = [&](const Segment& a, const Segment& b) {
      tick_();
      const auto row = [&](const Segment& s) { return windows_.row(std::min(s.tail, s.end - 1)); };
      return row(a) < row(b);
    };
    if (!std::is_sorted(segments_.begin(), segments_.end(), by_row))
      std::sort(segments_.begin(), segments_.end(), by_row);
    stretch_ = switches::window_heads_at_once.is_exceeded_by(longest_segment_ * record_size_)
                   ? static_cast<Index>(std::sqrt(real(longest_segment_)))
                   : longest_segment_;
    if (core_starts_.back() > 0) find_cores();
    for_each_batch(1 + divide_up(longest_segment_, stretch_) + stretch_,
                   [&](FitBatch& batch, const Lanes& lanes) { fit_segments(batch, lanes); });
  }

  template <class Visit>
  void for_each_batch(Index records, const Visit& visit) {
    const Index work_per_segment = longest_segment_ * record_size_ * (20 + table_.problem.features);
    const Index per_task = round_up(divide_up(kWorkPerTask, work_per_segment), kMaxLanes);
    Job& job = table_.job;
    const Index count = length(segments_);
    const Index steps = (core_starts_.back() > 0 ? 2 : 1) * count;
    job.set_steps(done_, steps);
    const double cycles = 6 * real(windows_.rows()) * real(record_size_);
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
  void load(FitBatch& batch, Lanes& lanes) const {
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

  void add_record(double* sum, const double* more) const {
    const Index products = table_.problem.row_count_at;
    for (Index at = 0; at < products; at += 2) {
      const DD total = exact_sum(sum[at], sum[at + 1]) + exact_sum(more[at], more[at + 1]);
      sum[at] = total.hi;
      sum[at + 1] = total.lo;
    }
    for (Index at = products; at < record_size_; ++at) sum[at] += more[at];
  }

  // Sums each segment's own head and tail. A core is then a suffix sum of the heads plus a prefix
  // sum of the tails.
  void find_cores() {
    const Index count = core_starts_.back();
    require_memory(2 * real(count) * real(record_size_) * sizeof(double),
                   "the sums of the windows");
    cores_ = Matrix<double>(count, record_size_);  // at first, each segment's own head
    Matrix<double> tails(count, record_size_);
    for_each_batch(1, [&](FitBatch& batch, const Lanes& lanes) {
      const auto sum_into = [&](Matrix<double>& out, Index first_row) {
        batch.clear(batch.record(0));
        batch.add_rows(first_row, lanes.length, batch.record(0), batch.record(0));
        for (Index lane = 0; lane < batch.lanes(); ++lane) {
          const Index core = lanes.segments[lane].core;
          if (core < 0) continue;
          for (Index at = 0; at < record_size_; ++at)
            out[core][at] = batch.record(0)[(at * batch.lanes()) + lane];
        }
      };
      sum_into(cores_, 0);
      sum_into(tails, lanes.length);
    });
    for (Index block = 0; block + 1 < length(core_starts_); ++block) {
      const Index first = core_starts_[block];
      const Index last = core_starts_[block + 1];
      std::vector<double> later(record_size_);
      for (Index s = last - 1; s >= first; --s) {
        std::swap_ranges(later.begin(), later.end(), cores_[s]);
        add_record(later.data(), cores_[s]);
        table_.job.checkpoint();
      }
      for (Index s = first + 1; s < last; ++s) {
        add_record(cores_[s], tails[s - 1]);
        add_record(tails[s], tails[s - 1]);
        table_.job.checkpoint();
      }
    }
  }

  // Heads are used in the reverse of the order in which they are summed. So that few are held at
  // once, only the sum before each stretch of them is kept, and the stretch is summed again from
  // it.
  void fit_segments(FitBatch& batch, const Lanes& lanes) {
    const Index stretches = divide_up(lanes.length, stretch_);
    double* tail = batch.record(0);
    const auto before = [&](Index stretch) { return batch.record(1 + stretch); };
    const auto head = [&](Index at) { return batch.record(1 + stretches + at); };
    batch.clear(before(0));
    batch.clear(tail);
    for (Index lane = 0; lane < batch.lanes(); ++lane) {
      const Index core = lanes.segments[lane].core;
      if (core < 0) continue;
      for (Index at = 0; at < record_size_; ++at)
        before(0)[(at * batch.lanes()) + lane] = cores_[core][at];
    }
    for (Index s = 0; s + 1 < stretches; ++s)
      batch.add_rows(s * stretch_, stretch_, before(s), before(s + 1));
    for (Index s = stretches - 1, i = 0; s >= 0; --s) {
      const Index count = std::min(stretch_, lanes.length - (s * stretch_));
      batch.add_rows(s * stretch_, count, before(s), head(0), true);
      for (Index at = count - 1; at >= 0; --at, ++i) {
        batch.add_rows(lanes.length + i, 1, tail, tail);
        fit_step(batch, lanes, i, head(at), tail);
      }
    }
  }

  // Fits the windows that a step completes.
  void fit_step(FitBatch& batch, const Lanes& lanes, Index step, const double* head,
                const double* tail) {
    // The lanes' results lie far from those of the step before, if the groups are interleaved.
    const Index ahead = std::min(step + 2, lanes.length - 1);
    for (const Index lane : {Index{0}, batch.lanes() - 1}) {
      const Index last = lanes.steps[lane][ahead].joins;
      if (last >= 0 && windows_.row(last) != last) table_.prefetch(windows_.row(last));
    }
    batch.solve(head, tail);
    for (Index lane = 0; lane < batch.lanes(); ++lane) {
      const Index last = lanes.steps[lane][step].joins;
      if (last < 0 || windows_.is_tied(last)) continue;
      if (!batch.write(lane, windows_.row(last))) fit_alone(lanes.segments[lane].group, last);
      table_.copy_to_tied_rows(windows_, last);
    }
  }

  FitTable& table_;
  const Windows& windows_;
  RowRanges ranges_;
  Ticker tick_{table_.job};
  std::atomic<Index> done_{0};
  Index record_size_;
  Index ties_ = 0;
  Index longest_window_ = 0;
  Index longest_segment_ = 0;
  Index stretch_ = 0;  // of heads
  std::vector<Segment> segments_;
  std::vector<Index> core_starts_{0};  // of each block that has cores, and then their number
  Matrix<double> cores_;
};

// For each row, whether it is among the first `count` of its group.
std::vector<bool> first_rows(const Windows& windows, Index count) {
  std::vector<bool> found(windows.rows());
  const std::vector<Index>& starts = windows.starts();
  for (Index group = 0; group + 1 < length(starts); ++group) {
    for (Index i = 0; i < std::min(count, starts[group + 1] - starts[group]); ++i)
      found[windows.row(starts[group] + i)] = true;
  }
  return found;
}

}  // namespace

ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                      const Windows& windows, const ManyFits& out,
                                      const ManyFitsOptions& options) {
  Job job(options);
  const std::optional<Index> window = windows.length().rows;
  FitTable table(X, y, window, out, options, job);
  table.require_rows("groups", windows.rows());
  require_option(is_classical(options.covariance), "covariance",
                 static_cast<int>(options.covariance), "classical for windows");
  if (window && !options.min_rows) table.is_early = first_rows(windows, *window - 1);
  const Index fits =
      windows.has_halflife() ? fit_decaying_windows(table, windows) : Rolling(table, windows).run();
  return table.finish(fits, "window", false);
}

ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                      std::optional<Index> window, const ManyFits& out,
                                      const ManyFitsOptions& options) {
  const Windows windows(Groups(Design(X).rows()), nullptr, {window, {}});
  return rolling_least_squares(X, y, windows, out, options);
}

}  // namespace linregc
