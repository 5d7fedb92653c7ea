// A regression for each window, in a time that does not depend on the window's length.
//
// Rows are cut into blocks as long as the window, so that each window is the end of one block (its
// head) and the start of the next (its tail). Heads are summed backwards and tails forwards.
// Nothing is ever subtracted, so an outlier leaves no trace once it is out of the window.
//
// To bound the memory, a block's windows are cut further into segments, and each segment takes one
// lane. All its windows share a core: the heads of the later segments and the tails of the earlier.
#include <array>

#include "models/many_fits/fit_batch.hpp"
#include "models/many_fits/row_ranges.hpp"

namespace linregc {
namespace {

constexpr Index kMaxSegment = 128;
// With more, the blocked factorisation of one window is quicker.
constexpr Index kMaxLaneFeatures = 128;
// The most numbers that a lane keeps for a segment's heads, all at once.
constexpr Index kMaxHeadsSize = 16'384;

// Whether summing a window afresh costs less than solving shared sums does. A single fit works in
// float64 where it can, and goes through the products of the rows if those are fewer.
bool is_quicker_from_rows(Index rows, Index features) {
  return features >= 56 && 12 * real(rows) <= square(real(features));
}

class Rolling {
 public:
  Rolling(FitTable& table, Index window)
      : table_(table),
        ranges_(table),
        rows_(table.data.rows()),
        window_(std::min(window, rows_)),
        per_block_(divide_up(window_, kMaxSegment)),
        length_(divide_up(window_, per_block_)),
        segments_(divide_up(rows_, window_) * per_block_),
        record_size_(table.problem.record_size),
        stretch_(length_ * record_size_ <= kMaxHeadsSize
                     ? length_
                     : static_cast<Index>(std::sqrt(real(length_)))),
        stretches_(divide_up(length_, stretch_)) {}

  void run() {
    const Index features = table_.data.X.cols();
    if (features > kMaxLaneFeatures || !table_.suits_lanes ||
        is_quicker_from_rows(window_, features)) {
      table_.job.parallel_for(rows_, 1e6 * real(rows_), [&](Index end) {
        fit_alone(end);
        table_.job.set_steps(++done_, rows_);
      });
      return;
    }
    find_origins();
    if (per_block_ > 1) find_cores();
    for_each_batch(1 + stretches_ + stretch_,
                   [&](FitBatch& batch, Index first) { fit_segments(batch, first); });
  }

 private:
  // A segment's windows end at rows `first` to `first + count`, not included.
  struct Segment {
    Index first;
    Index count;
  };
  [[nodiscard]] Segment segment(Index s) const {
    if (s >= segments_) return {0, 0};
    const Index offset = s % per_block_ * length_;
    return {(s / per_block_ * window_) + offset, std::clamp<Index>(window_ - offset, 0, length_)};
  }

  void fit_alone(Index end) {
    const Index first = std::max<Index>(0, end + 1 - window_);
    if (is_quicker_from_rows(end + 1 - first, table_.data.X.cols()) ||
        !table_.write_moments(end, ranges_.moments(first, end + 1)))
      table_.write_rows(end, {end + 1 - first, [&](Index i) { return first + i; }});
  }

  // A block's first row is in all its windows, so the usable row nearest to that is their origin.
  void find_origins() {
    for (Index start = 0; start < rows_; start += window_) {
      Index row = start;
      while (row < std::min(rows_, start + window_) && !table_.is_usable(row)) ++row;
      if (row == std::min(rows_, start + window_)) {
        row = start - 1;
        while (row > std::max<Index>(start - window_, -1) && !table_.is_usable(row)) --row;
        if (row == start - window_) row = -1;
      }
      origins_.push_back(row);
    }
  }

  template <class Visit>
  void for_each_batch(Index records, const Visit& visit) {
    const Index per_task =
        round_up(divide_up(40'000'000, length_ * record_size_ * (20 + table_.problem.features)), 8);
    Job& job = table_.job;
    const Index steps = (per_block_ > 1 ? 2 : 1) * segments_;
    job.set_steps(done_, steps);
    job.parallel_for(
        divide_up(segments_, per_task), 6 * real(rows_) * real(record_size_), [&](Index task) {
          FitBatch batch(table_, 2 * length_, records);
          const Index last = std::min(segments_, (task + 1) * per_task);
          for (Index first = task * per_task; first < last; first += batch.count()) {
            for (Index lane = 0; lane < batch.count(); ++lane) {
              batch.set_origin(lane, origins_[std::min(first + lane, segments_ - 1) / per_block_]);
            }
            visit(batch, first);
          }
          job.set_steps(done_ += last - (task * per_task), steps);
          job.checkpoint();
        });
  }

  // They go after the heads.
  void load_tails(FitBatch& batch, Index first) const {
    for (Index lane = 0; lane < batch.count(); ++lane) {
      const Segment s = segment(first + lane);
      batch.load(lane, length_, length_,
                 [&](Index i) { return i < s.count && s.first + i < rows_ ? s.first + i : -1; });
    }
  }

  // Backwards. A window's head starts a window's length before the row after its end, and stops
  // where its block starts.
  void load_heads(FitBatch& batch, Index first) const {
    for (Index lane = 0; lane < batch.count(); ++lane) {
      const Segment s = segment(first + lane);
      const Index count = std::min(s.count, window_ - 1 - (s.first % window_));
      batch.load(lane, 0, length_, [&](Index i) {
        const Index place = length_ - 1 - i;
        return place < count ? s.first + place + 1 - window_ : -1;
      });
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

  void find_cores() {
    require_memory(2 * real(segments_) * real(record_size_) * sizeof(double),
                   "the sums of the windows");
    cores_ = Matrix<double>(segments_, record_size_);  // at first, each segment's own head
    Matrix<double> tails(segments_, record_size_);
    for_each_batch(1, [&](FitBatch& batch, Index first) {
      const auto sum_into = [&](Matrix<double>& out, Index first_row) {
        batch.clear(batch.record(0));
        batch.add_rows(first_row, length_, batch.record(0), batch.record(0));
        for (Index lane = 0; lane < std::min(batch.count(), segments_ - first); ++lane) {
          for (Index at = 0; at < record_size_; ++at)
            out[first + lane][at] = batch.record(0)[(at * batch.count()) + lane];
        }
      };
      load_heads(batch, first);
      sum_into(cores_, 0);
      load_tails(batch, first);
      sum_into(tails, length_);
    });
    for (Index first = 0; first < segments_; first += per_block_) {
      std::vector<double> later(record_size_);
      for (Index s = first + per_block_ - 1; s >= first; --s) {
        std::swap_ranges(later.begin(), later.end(), cores_[s]);
        add_record(later.data(), cores_[s]);
        table_.job.checkpoint();
      }
      for (Index s = first + 1; s < first + per_block_; ++s) {
        add_record(cores_[s], tails[s - 1]);
        add_record(tails[s], tails[s - 1]);
        table_.job.checkpoint();
      }
    }
  }

  // Heads are used in the reverse of the order in which they are summed. So that few are held at
  // once, only the sum before each stretch of them is kept, and the stretch is summed again from
  // it.
  void fit_segments(FitBatch& batch, Index first) {
    double* tail = batch.record(0);
    const auto before = [&](Index stretch) { return batch.record(1 + stretch); };
    const auto head = [&](Index place) { return batch.record(1 + stretches_ + place); };
    double* core = before(0);
    batch.clear(core);
    batch.clear(tail);
    std::array<Segment, 8> own{};
    for (Index lane = 0; lane < batch.count(); ++lane) {
      own[lane] = segment(first + lane);
      own[lane].count = std::min(own[lane].count, rows_ - own[lane].first);
      for (Index at = 0; at < record_size_ && first + lane < cores_.rows(); ++at)
        core[(at * batch.count()) + lane] = cores_[first + lane][at];
    }
    load_heads(batch, first);
    load_tails(batch, first);
    for (Index s = 0; s + 1 < stretches_; ++s)
      batch.add_rows(s * stretch_, stretch_, before(s), before(s + 1));
    for (Index s = stretches_ - 1, i = 0; s >= 0; --s) {
      const Index count = std::min(stretch_, length_ - (s * stretch_));
      batch.add_rows(s * stretch_, count, before(s), head(0), true);
      for (Index place = count - 1; place >= 0; --place, ++i) {
        batch.add_rows(length_ + i, 1, tail, tail);
        batch.solve(head(place), tail);
        for (Index lane = 0; lane < batch.count(); ++lane) {
          const Index end = own[lane].first + i;
          if (i < own[lane].count && !batch.write(lane, end)) fit_alone(end);
        }
      }
    }
  }

  FitTable& table_;
  RowRanges ranges_;
  std::atomic<Index> done_{0};
  Index rows_;
  Index window_;
  Index per_block_;  // segments
  Index length_;     // of a segment
  Index segments_;
  Index record_size_;
  Index stretch_;  // of heads
  Index stretches_;
  std::vector<Index> origins_;  // one for each block
  Matrix<double> cores_;        // one for each segment; none if a block is one segment
};

}  // namespace

ManyFitsSummary rolling_least_squares(const MatrixView& X, const MatrixView& y,
                                      std::optional<Index> window, const ManyFits& out,
                                      const ManyFitsOptions& options) {
  Job job(options);
  FitTable table(X, y, window, out, options, job);
  Rolling(table, window.value_or(table.data.rows())).run();
  return table.finish(table.data.rows(), "window", false);
}

}  // namespace linregc
