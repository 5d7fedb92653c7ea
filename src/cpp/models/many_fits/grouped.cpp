// A regression for each group: small groups side by side in lanes, and large ones by themselves.
#include <array>

#include "inference/error_options.hpp"
#include "models/many_fits/fit_batch.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// A task takes enough small groups to repay its FitBatch, and few enough to balance the threads.
constexpr Index kSumsPerTask = 50'000;
constexpr Index kMaxGroupsPerTask = 128;
constexpr Index kRowsPerLoad = 64;

void fit_alone(FitTable& table, const Groups& groups, Index group) {
  table.write_rows(group, {groups.size(group), [&](Index i) { return groups.row(group, i); }});
}

// Asks for a group's first rows, if they lie together.
void prefetch(const Dataset& data, const Groups& groups, Index group) {
  const Index first = groups.row(group, 0);
  const Index count = std::min(kRowsPerLoad, groups.size(group));
  if (groups.row(group, count - 1) != first + count - 1) return;
  data.X.prefetch(first, count);
  data.y.prefetch(first, count);
}

// Fits as many of the `remaining` members as there are lanes.
void fit_together(FitTable& table, FitBatch& batch, const Groups& groups, const Index* members,
                  Index remaining) {
  const Index count = std::min(batch.lanes(), remaining);
  const auto size = [&](Index lane) { return lane < count ? groups.size(members[lane]) : 0; };
  Index longest = 0;
  for (Index lane = 0; lane < batch.lanes(); ++lane) {
    batch.set_origin(lane, -1);
    longest = std::max(longest, size(lane));
  }
  std::array<bool, kMaxLanes> has_origin{};
  double* sums = batch.record(0);
  batch.clear(sums);
  for (Index first = 0; first < longest; first += kRowsPerLoad) {
    const Index rows = std::min(kRowsPerLoad, longest - first);
    for (Index lane = 0; lane < batch.lanes(); ++lane) {
      const Index group = members[std::min(lane, count - 1)];
      batch.load(lane, 0, rows, [&groups, group, first, end = size(lane)](Index i) {
        return first + i < end ? groups.row(group, first + i) : -1;
      });
      if (first == 0 && lane + count < remaining)
        prefetch(table.data, groups, members[lane + count]);
      has_origin[lane] = has_origin[lane] || batch.find_origin(lane, rows);
    }
    batch.add_rows(0, rows, sums, sums);
  }
  batch.solve(sums, nullptr);
  for (Index lane = 0; lane < count; ++lane) {
    if (!batch.write(lane, members[lane])) fit_alone(table, groups, members[lane]);
  }
}

}  // namespace

ManyFitsSummary grouped_least_squares(const MatrixView& X, const MatrixView& y,
                                      const Groups& groups, const ManyFits& out,
                                      const ManyFitsOptions& options) {
  Job job(options);
  FitTable table(X, y, {}, out, options, job);
  table.require_rows("groups", groups.rows());
  // Robust errors need the rows once more, which the lanes do not keep.
  const bool has_lanes = table.suits_lanes && is_classical(options.covariance) &&
                         !switches::group_features_in_lanes.is_exceeded_by(X.cols);
  std::vector<Index> small;
  std::vector<Index> large;
  for (Index group = 0; group < groups.count(); ++group) {
    const Index rows = groups.size(group);
    if (rows == 0 || (has_lanes && !switches::group_rows_in_lanes.is_exceeded_by(rows))) {
      small.push_back(group);
    } else {
      large.push_back(group);
    }
  }

  const Index per_task = std::min(
      kMaxGroupsPerTask, round_up(divide_up(kSumsPerTask, table.problem.record_size), kMaxLanes));
  const Index small_tasks = divide_up(length(small), per_task);
  std::atomic<Index> done{0};
  const double cycles = real(table.data.rows()) * real(X.cols + 2) * real(table.data.columns() + 1);
  job.parallel_for(length(large) + small_tasks, cycles, [&](Index task) {
    if (task < length(large)) {
      fit_alone(table, groups, large[task]);
      job.set_steps(++done, groups.count());
      return;
    }
    const Index first = (task - length(large)) * per_task;
    const Index last = std::min(length(small), first + per_task);
    // Lanes wait for the longest, so groups of like size go together.
    std::sort(&small[first], &small[first] + (last - first), [&](Index a, Index b) {
      return std::pair(groups.size(a), a) < std::pair(groups.size(b), b);
    });
    FitBatch batch(table, kRowsPerLoad, 1);
    for (Index at = first; at < last; at += batch.lanes())
      fit_together(table, batch, groups, &small[at], last - at);
    job.set_steps(done += last - first, groups.count());
    job.checkpoint();
  });
  return table.finish(groups.count(), "group", true);
}

}  // namespace linregc
