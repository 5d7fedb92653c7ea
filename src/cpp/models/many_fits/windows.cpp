// Puts each group's rows in the order of their times, and finds where each window starts.
#include <limits>
#include <numeric>

#include "linalg/matrix.hpp"
#include "linregc/many_fits.hpp"
#include "runtime/job.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

// A time and a row. The time is a copy, as another thread may write to the caller's.
struct TimedRow {
  Index time;
  Index row;

  bool operator<(const TimedRow& other) const {
    if (time != other.time) return time < other.time;
    return row < other.row;
  }
};

constexpr Index kRowsInATask = 65'536;

// Of times in order, whose difference may not fit a signed number.
std::uint64_t elapsed(const TimedRow& from, const TimedRow& to) {
  return static_cast<std::uint64_t>(to.time) - static_cast<std::uint64_t>(from.time);
}

// Sorts the `count` rows of a group, and leaves them with their times in `timed`.
void sort_by_time(const Index* times, Index count, Index* rows, std::vector<TimedRow>& timed,
                  Ticker& tick) {
  timed.resize(count);
  for (Index i = 0; i < count; ++i) {
    timed[i] = {times[rows[i]], rows[i]};
    tick();
  }
  if (std::is_sorted(timed.begin(), timed.end())) return;
  std::sort(timed.begin(), timed.end(), [&](const TimedRow& a, const TimedRow& b) {
    tick();
    return a < b;
  });
  for (Index i = 0; i < count; ++i) rows[i] = timed[i].row;
}

// Finds the windows of a duration in the group whose first place is `start`.
void find_spans(const std::vector<TimedRow>& timed, std::uint64_t duration, const Index* after,
                Index start, std::vector<Index>& firsts, std::vector<std::uint8_t>& tied) {
  for (Index i = 0, first = 0; i < length(timed); ++i) {
    while (elapsed(timed[first], timed[i]) >= duration) ++first;
    if (after != nullptr) {
      const Index bound = after[timed[i].row];
      while (timed[first].time <= bound && timed[first].time < timed[i].time) ++first;
    }
    firsts[start + i] = start + first;
    const bool ties_with_next = i + 1 < length(timed) && timed[i + 1].time == timed[i].time;
    tied[start + i] = ties_with_next ? 1 : 0;
  }
}

void check_halflife(const WindowLength& length, const Index* times) {
  if (length.halflife && length.time_halflife)
    throw InputError("a half-life is a number of rows or a duration, but not both");
  if (length.time_halflife && times == nullptr)
    throw InputError("a half-life that is a duration needs each row's time");
  const double halflife = length.halflife.value_or(length.time_halflife.value_or(1));
  require_option(halflife > 0 && halflife < kInfinity, "halflife", halflife, "positive and finite");
}

}  // namespace

Windows::Windows(Groups groups, const Index* times, const WindowLength& length,
                 const RunOptions& options)
    : groups_(std::move(groups)), length_(length) {
  const Index count = length.rows.value_or(1);
  require_option(count >= 1, "window", real(count), "at least 1");
  check_halflife(length, times);
  if (length.time_halflife) {
    times_.resize(rows());
    if (!length.rows && !length.duration)
      length_.duration = std::numeric_limits<std::uint64_t>::max();
  }
  if (length.after != nullptr && !length.duration) throw InputError("`after` needs a duration");
  length_.after = nullptr;
  const std::uint64_t duration = length_.duration.value_or(0);
  if (length_.duration) {
    if (length.rows) throw InputError("a window has a number of rows or a duration, but not both");
    if (times == nullptr) throw InputError("a window that is a duration needs each row's time");
    require_option(duration > 0, "window", 0, "a positive duration");
    firsts_.resize(rows());
    tied_.resize(rows());
  } else if (times == nullptr || (times_.empty() && std::is_sorted(times, times + rows()))) {
    return;
  }
  std::vector<Index>& order = groups_.order_;
  if (order.empty()) {
    order.resize(rows());
    std::iota(order.begin(), order.end(), 0);
  }
  Job job(options);
  // A task takes the groups that start among its places.
  job.parallel_for(divide_up(rows(), kRowsInATask), 30 * real(rows()), [&](Index task) {
    Ticker tick(job);
    std::vector<TimedRow> timed;
    for (auto start = std::lower_bound(starts().begin(), starts().end(), task * kRowsInATask);
         *start < std::min(rows(), (task + 1) * kRowsInATask); ++start) {
      sort_by_time(times, start[1] - *start, &order[*start], timed, tick);
      if (duration > 0) find_spans(timed, duration, length.after, *start, firsts_, tied_);
      if (times_.empty()) continue;
      std::transform(timed.begin(), timed.end(), times_.begin() + *start,
                     [](const TimedRow& each) { return each.time; });
    }
    job.checkpoint();
  });
}

double Windows::halflives(Index from, Index to) const {
  if (length_.halflife) return real(to - from) / *length_.halflife;
  return static_cast<double>(elapsed({times_[from], 0}, {times_[to], 0})) /
         length_.time_halflife.value_or(kInfinity);
}

std::vector<Index> Windows::earlier_rows(Index lag) const {
  require_count("lag", lag);
  std::vector<Index> found(rows());
  for (Index group = 0; group < groups_.count(); ++group) {
    const Index start = starts()[group];
    for (Index place = start, past_last_window = start; place < starts()[group + 1]; ++place) {
      // No window before place `past_last_window` holds this row.
      const Index earlier = lag == 0 ? place : std::min(place - lag, past_last_window - 1);
      found[row(place)] = earlier < start ? -1 : row(earlier);
      if (!is_tied(place)) past_last_window = place + 1;
    }
  }
  return found;
}

}  // namespace linregc
