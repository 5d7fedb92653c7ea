// A head's ages are counted from its block's pivot, and a tail's from its own last row. So a window
// is its head, decayed from the pivot to that row, plus its tail.
#include "models/many_fits/decaying_lanes.hpp"

#include <cmath>

#include "models/many_fits/decayed_sums.hpp"

namespace linregc {
namespace {

using kernels::kRecordsInDecayed;

// A batch's decayed records, and the sums that it makes of its segments' rows.
class DecayedBatch {
 public:
  static constexpr Index kOwnRecords = 2;

  DecayedBatch(const FitTable& table, const Windows& windows, FitBatch& batch)
      : table_(table), windows_(windows), batch_(batch) {
    clear(nothing());
  }

  [[nodiscard]] double* record(Index i) const {
    return batch_.record((kOwnRecords + i) * kRecordsInDecayed);
  }
  [[nodiscard]] double* scratch() const { return batch_.record(kRecordsInDecayed); }
  void clear(double* sums) const { std::fill_n(sums, size() * batch_.lanes(), 0.0); }
  void copy_in(const double* from, double* sums, Index lane) const {
    for (Index at = 0; at < size(); ++at) sums[(at * batch_.lanes()) + lane] = from[at];
  }
  void copy_out(const double* sums, Index lane, double* to) const {
    for (Index at = 0; at < size(); ++at) to[at] = sums[(at * batch_.lanes()) + lane];
  }

  void set_decay(Index lane, DD decay) {
    decays_[lane] = decay.hi;
    decays_[batch_.lanes() + lane] = decay.lo;
  }
  void decay_and_add(const double* older, const double* newer, double* out) const {
    table_.kernels.decay_and_add(table_.problem, older, decays_.data(), newer, out);
  }

  // Adds the i-th row of the heads, which go backwards.
  void add_to_head(const Lanes& lanes, Index i, const double* head, double* out) {
    for (Index lane = 0; lane < batch_.lanes(); ++lane) {
      const Index place = lanes.steps[lane][lanes.length - 1 - i].leaves;
      set_decay(lane, place < 0 ? DD{1} : single_decay(place, lanes.segments[lane].pivot));
    }
    decay_and_add(sums_of_row(i), head, out);
  }

  void add_to_tail(const Lanes& lanes, Index step, double* tail) {
    for (Index lane = 0; lane < batch_.lanes(); ++lane) {
      const Index place = lanes.steps[lane][step].joins;
      set_decay(lane, place <= lanes.segments[lane].pivot
                          ? DD{1}
                          : repeated_decay(windows_.halflives(place - 1, place)));
    }
    decay_and_add(tail, sums_of_row(lanes.length + step), tail);
  }

  // The windows that a step completes.
  void join(const Lanes& lanes, Index step, const double* head, const double* tail, double* out) {
    for (Index lane = 0; lane < batch_.lanes(); ++lane) {
      const Index place = lanes.steps[lane][step].joins;
      set_decay(lane, place < 0 ? DD{1} : single_decay(lanes.segments[lane].pivot, place));
    }
    decay_and_add(head, tail, out);
  }

  // For a decay that a row takes many of, so that its rounding would build up.
  DD repeated_decay(double halvings) {
    if (halvings != last_halvings_) {
      const Decay decay(halvings);
      last_halvings_ = halvings;
      last_decay_ = times_two_to(decay.fraction, -decay.whole);
    }
    return last_decay_;
  }

 private:
  [[nodiscard]] Index size() const { return kRecordsInDecayed * table_.problem.record_size; }
  [[nodiscard]] double* nothing() const { return batch_.record(0); }
  [[nodiscard]] DD single_decay(Index from, Index to) const {
    return DD{std::exp2(-windows_.halflives(from, to))};
  }
  const double* sums_of_row(Index loaded) {
    batch_.add_rows(loaded, 1, nothing(), scratch());
    table_.kernels.start_decay(table_.problem, scratch());
    return scratch();
  }

  const FitTable& table_;
  const Windows& windows_;
  FitBatch& batch_;
  std::array<double, 2 * kMaxLanes> decays_{};
  double last_halvings_ = 0;
  DD last_decay_{1};
};

// The ordinary records that make room for so many decayed ones.
Index room_for(Index decayed) { return (DecayedBatch::kOwnRecords + decayed) * kRecordsInDecayed; }

class DecayingLanes {
 public:
  DecayingLanes(FitTable& table, const Windows& windows, Segments& segments)
      : table_(table),
        windows_(windows),
        segments_(segments),
        size_(kRecordsInDecayed * table.problem.record_size),
        stretch_(segments.stretch(size_)),
        is_left_(windows.rows()) {}

  std::vector<std::uint8_t> run() {
    if (segments_.core_starts().back() > 0) {
      sum_segments();
      find_cores();
    }
    const Index heads = divide_up(segments_.longest_segment(), stretch_) + stretch_;
    segments_.for_each_batch(room_for(2 + heads), [&](FitBatch& batch, const Lanes& lanes) {
      fit_segments(batch, lanes);
    });
    return std::move(is_left_);
  }

 private:
  // Sums each segment's own head and tail.
  void sum_segments() {
    const Index count = segments_.core_starts().back();
    require_memory(2 * real(count) * real(size_) * sizeof(double), "the sums of the windows");
    heads_ = Matrix<double>(count, size_);
    tails_ = Matrix<double>(count, size_);
    spans_.resize(count);
    segments_.for_each_batch(room_for(2), [&](FitBatch& batch, const Lanes& lanes) {
      DecayedBatch sums(table_, windows_, batch);
      double* head = sums.record(0);
      double* tail = sums.record(1);
      sums.clear(head);
      sums.clear(tail);
      for (Index i = 0; i < lanes.length; ++i) {
        sums.add_to_head(lanes, i, head, head);
        sums.add_to_tail(lanes, i, tail);
      }
      for (Index lane = 0; lane < batch.lanes(); ++lane) {
        const Segment& s = lanes.segments[lane];
        if (s.core < 0) continue;
        sums.copy_out(head, lane, heads_[s.core]);
        sums.copy_out(tail, lane, tails_[s.core]);
        const Index before = std::max(s.pivot, s.tail - 1);
        Index last = before;
        for (Index i = 0; i < s.steps; ++i) last = std::max(last, lanes.steps[lane][i].joins);
        spans_[s.core] = windows_.halflives(before, last);
      }
    });
  }

  // Replaces each segment's head by those of the later segments, and its tail by the earlier ones.
  void find_cores() {
    FitBatch batch(table_, 0, room_for(2));
    DecayedBatch sums(table_, windows_, batch);
    double* total = sums.record(0);
    double* own = sums.record(1);
    sums.clear(own);
    const auto exchange = [&](double* core, double halvings) {
      sums.copy_in(core, own, 0);
      sums.copy_out(total, 0, core);
      sums.set_decay(0, sums.repeated_decay(halvings));
      sums.decay_and_add(total, own, total);
      table_.job.checkpoint();
    };
    const std::vector<Index>& starts = segments_.core_starts();
    for (Index block = 0; block + 1 < length(starts); ++block) {
      sums.clear(total);
      for (Index s = starts[block + 1] - 1; s >= starts[block]; --s) exchange(heads_[s], 0);
      sums.clear(total);
      for (Index s = starts[block]; s < starts[block + 1]; ++s) exchange(tails_[s], spans_[s]);
    }
  }

  // Heads are summed in stretches, as in rolling.cpp.
  void fit_segments(FitBatch& batch, const Lanes& lanes) {
    DecayedBatch sums(table_, windows_, batch);
    const Index stretches = divide_up(lanes.length, stretch_);
    double* tail = sums.record(0);
    double* window = sums.record(1);
    const auto before = [&](Index stretch) { return sums.record(2 + stretch); };
    const auto head = [&](Index at) { return sums.record(2 + stretches + at); };
    sums.clear(before(0));
    sums.clear(tail);
    for (Index lane = 0; lane < batch.lanes(); ++lane) {
      const Index core = lanes.segments[lane].core;
      if (core < 0) continue;
      sums.copy_in(heads_[core], before(0), lane);
      sums.copy_in(tails_[core], tail, lane);
    }
    for (Index s = 0; s + 1 < stretches; ++s) {
      for (Index at = 0; at < stretch_; ++at)
        sums.add_to_head(lanes, (s * stretch_) + at, before(at == 0 ? s : s + 1), before(s + 1));
    }
    for (Index s = stretches - 1, step = 0; s >= 0; --s) {
      const Index count = std::min(stretch_, lanes.length - (s * stretch_));
      for (Index at = 0; at < count; ++at)
        sums.add_to_head(lanes, (s * stretch_) + at, at == 0 ? before(s) : head(at - 1), head(at));
      for (Index at = count - 1; at >= 0; --at, ++step) {
        sums.add_to_tail(lanes, step, tail);
        sums.join(lanes, step, head(at), tail, window);
        batch.solve_decayed(window, sums.scratch());
        write(batch, lanes, step);
      }
    }
  }

  void write(FitBatch& batch, const Lanes& lanes, Index step) {
    for (Index lane = 0; lane < batch.lanes(); ++lane) {
      const Index last = lanes.steps[lane][step].joins;
      if (last < 0 || windows_.is_tied(last)) continue;
      if (batch.write_decayed(lane, windows_.row(last))) {
        table_.copy_to_tied_rows(windows_, last);
      } else {
        is_left_[last] = 1;
      }
    }
  }

  FitTable& table_;
  const Windows& windows_;
  Segments& segments_;
  Index size_;     // of a decayed record
  Index stretch_;  // of heads
  Matrix<double> heads_;
  Matrix<double> tails_;
  std::vector<double> spans_;  // the half-lives that pass during each segment
  std::vector<std::uint8_t> is_left_;
};

}  // namespace

std::vector<std::uint8_t> fit_decaying_in_lanes(FitTable& table, const Windows& windows,
                                                Segments& segments) {
  return DecayingLanes(table, windows, segments).run();
}

}  // namespace linregc
