#include "effects/level_means.hpp"

#include <utility>

#include "data/level_sums.hpp"

namespace linregc {
namespace {

using kernels::kSlabRows;

// Calls visit(task, first level, end level) on the job's threads, for up to kMaxLevelParts tasks.
template <class Visit>
void for_each_range(const Matrix<double>& by_level, Job& job, const Visit& visit) {
  const Index levels = by_level.rows();
  const Index tasks = std::min(kMaxLevelParts, levels);
  job.parallel_for(tasks, 2 * real(levels * by_level.cols()), [&](Index task) {
    visit(task, levels * task / tasks, levels * (task + 1) / tasks);
  });
}

std::vector<double> total_of_parts(const Matrix<double>& parts) {
  std::vector<double> total(parts.cols());
  for (Index k = 0; k < parts.rows(); ++k) add_multiple(1.0, parts[k], parts.cols(), total.data());
  return total;
}

}  // namespace

LevelMeans::LevelMeans(const Levels& levels, const Dataset& data,
                       const std::vector<double>& weights, double* out, Job& job) {
  const auto& level_rows = kernels::active<kernels::LevelRowKernels>();
  const Index cols = data.columns();  // the column after them sums the weights
  const Index width = SlabOfRows::width_of(data);
  const Scaling as_stored{std::vector<int>(cols), std::vector<double>(cols)};
  const LevelSums level_sums({&levels}, width, job);
  std::array<double, kSlabRows> ones;
  ones.fill(1);

  // Sums by level what the means leave, or the data itself while there are none.
  const auto pass = [&](std::vector<double>& all_squares) {
    const bool subtracts = means.rows() > 0;
    Matrix<double> squares_of_parts(level_sums.parts(), width);
    Matrix<double> sums =
        level_sums.add_up(3 * real(data.rows() * width), job, [&](PartOfSums& part) {
          SlabOfRows reader(data, as_stored);
          part.rows.for_each_block(kSlabRows, job, [&](Index row, Index count) {
            double* slab = reader.read(row, count);
            if (subtracts) {
              level_rows.subtract(slab, count, {&levels.of_row[row], 0, width, means[0]});
              for (Index col = 0; col < cols; ++col)
                reader.write_column(col, count, out + (col * data.rows()) + row);
            }
            level_rows.add(slab, count, weights.empty() ? ones.data() : &weights[row],
                           part.table(0, row), squares_of_parts[part.number]);
          });
        });
    all_squares = total_of_parts(squares_of_parts);
    return sums;
  };

  means = pass(whole_squares);
  for_each_range(means, job, [&](Index /*task*/, Index first, Index end) {
    for (Index level = first; level < end; ++level) {
      double* const row = means[level];
      const double weight = std::exchange(row[cols], 0);  // so that the ones stay ones
      for (Index col = 0; col < cols; ++col) row[col] /= weight;
    }
  });

  const Matrix<double> left = pass(squares);
  Matrix<double> of_tasks(std::min(kMaxLevelParts, left.rows()), width);
  for_each_range(left, job, [&](Index task, Index first, Index end) {
    for (Index level = first; level < end; ++level) {
      const double* const row = left[level];
      const double reciprocal = 1 / row[cols];
      for (Index col = 0; col < cols; ++col)
        of_tasks[task][col] += row[col] * (row[col] * reciprocal);
    }
  });
  projections = total_of_parts(of_tasks);
}

}  // namespace linregc
