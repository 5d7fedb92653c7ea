// A regression for each window, in a time that does not depend on the window's length.
// segments.hpp says how the windows share their sums.
#include "inference/error_options.hpp"
#include "models/many_fits/decaying.hpp"
#include "models/many_fits/row_ranges.hpp"
#include "models/many_fits/segments.hpp"
#include "runtime/messages.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Whether summing a window afresh costs less than solving shared sums does. A single fit works in
// float64 where it can, and goes through the products of the rows if those are fewer.
bool is_quicker_from_rows(Index rows, Index features) {
  // With enough features, it does for windows of up to features^2 / kCrossover rows.
  constexpr double kCrossover = 12;
  return kCrossover * real(rows) <= square(real(features)) &&
         switches::short_window_features_in_lanes.is_exceeded_by(features);
}

class Rolling {
 public:
  Rolling(FitTable& table, const Windows& windows)
      : table_(table),
        windows_(windows),
        ranges_(table, windows),
        segments_(table, windows),
        record_size_(table.problem.record_size) {}

  // Returns how many different windows there are.
  Index run() {
    const std::vector<Index>& starts = windows_.starts();
    const Index features = table_.data.X.cols();
    const Index rows = windows_.rows();
    if (!table_.suits_lanes || is_quicker_from_rows(segments_.longest_window(), features) ||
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
    return segments_.different_windows();
  }

 private:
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
    stretch_ = segments_.stretch(record_size_);
    if (segments_.core_starts().back() > 0) find_cores();
    segments_.for_each_batch(
        1 + divide_up(segments_.longest_segment(), stretch_) + stretch_,
        [&](FitBatch& batch, const Lanes& lanes) { fit_segments(batch, lanes); });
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
    const std::vector<Index>& core_starts = segments_.core_starts();
    const Index count = core_starts.back();
    require_memory(2 * real(count) * real(record_size_) * sizeof(double),
                   "the sums of the windows");
    cores_ = Matrix<double>(count, record_size_);  // at first, each segment's own head
    Matrix<double> tails(count, record_size_);
    segments_.for_each_batch(1, [&](FitBatch& batch, const Lanes& lanes) {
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
    for (Index block = 0; block + 1 < length(core_starts); ++block) {
      const Index first = core_starts[block];
      const Index last = core_starts[block + 1];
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
  Segments segments_;
  std::atomic<Index> done_{0};
  Index record_size_;
  Index stretch_ = 0;  // of heads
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
