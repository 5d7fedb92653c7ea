// Windows are taken in blocks, all of whose windows hold one row, the pivot. So each is a head,
// before the pivot, and a tail, from it on. Heads are summed backwards and tails forwards. Nothing
// is ever subtracted, so an outlier leaves no trace once it is out of the window.
//
// A block goes by in steps. In each, at most one row joins the tail, which completes a window, and
// then at most one leaves the head. To bound the memory, the steps are cut into segments, and each
// segment takes one lane. All its windows share a core: the heads of the later segments and the
// tails of the earlier.
#pragma once

#include <array>
#include <functional>

#include "models/many_fits/fit_batch.hpp"

namespace linregc {

constexpr Index kMaxSegment = kernels::kBlockRows;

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

class Segments {
 public:
  Segments(FitTable& table, const Windows& windows);

  // The first place in the window of a place in that group, of those that are not forgotten.
  [[nodiscard]] Index first(Index group, Index place) const {
    return remembered_.empty() ? windows_.first(group, place) : remembered_[place];
  }
  [[nodiscard]] Index different_windows() const { return windows_.rows() - ties_; }
  [[nodiscard]] Index longest_window() const { return longest_window_; }
  [[nodiscard]] Index longest_segment() const { return longest_segment_; }
  // The first core of each block that has cores, and then their number.
  [[nodiscard]] const std::vector<Index>& core_starts() const { return core_starts_; }
  // How many heads to hold at once, if each has so many sums.
  [[nodiscard]] Index stretch(Index sums) const;

  // Visits every segment, on all threads. A batch has room for so many records. Its rows are the
  // heads backwards, and then the tails.
  void for_each_batch(Index records, const std::function<void(FitBatch&, const Lanes&)>& visit);

 private:
  void find_remembered();
  Step advance(Segment& s) const;
  Index find_origin(const Segment& block);
  Index add_block(Index group, Index pivot);
  void sort_by_row();
  void load(FitBatch& batch, Lanes& lanes) const;

  FitTable& table_;
  const Windows& windows_;
  Ticker tick_{table_.job};
  std::atomic<Index> done_{0};
  Index ties_ = 0;
  Index longest_window_ = 0;
  Index longest_segment_ = 0;
  std::vector<Index> remembered_;  // empty without a half-life
  std::vector<Segment> segments_;
  std::vector<Index> core_starts_{0};
};

}  // namespace linregc
