#include "data/level_sums.hpp"

namespace linregc {

using kernels::kGroupColumns;

LevelSums::LevelSums(std::vector<const Levels*> ways, Index width, Job& job)
    : ways_(std::move(ways)), width_(width) {
  for (const Levels* way : ways_) levels_ += way->count();
  const std::vector<std::int32_t>& of_row = ways_[0]->of_row;
  parts_ = cut_by_levels(ways_.size() == 1 ? of_row.data() : nullptr, length(of_row), levels_,
                         width, job);
  // The first part's sums become the total.
  parts_[0].first_level = 0;
  parts_[0].end_level = levels_;
  require_memory(real(total_levels(parts_)) * real(width) * sizeof(double),
                 "the sums of the clusters");
}

PartOfSums LevelSums::zeros(Index part) const {
  PartOfSums sums{parts_[part], part, {}, {}, Matrix<double>(parts_[part].levels(), width_)};
  Index first_level = sums.rows.first_level;
  for (const Levels* way : ways_) {
    sums.level.push_back(way->of_row.data());
    sums.first_level.push_back(first_level);
    first_level -= way->count();
  }
  return sums;
}

Matrix<double> LevelSums::add_up(double cycles, Job& job,
                                 const std::function<void(PartOfSums&)>& add_part) const {
  std::vector<Matrix<double>> sums(parts());
  job.expect_rows(parts_.back().end_row);
  job.parallel_for(parts(), cycles, [&](Index part) {
    if (part > 0) job.checkpoint();
    PartOfSums own = zeros(part);
    add_part(own);
    sums[part] = std::move(own.sums);
    job.finish_rows(own.rows.end_row - own.rows.first_row);
  });

  const Index tasks = std::min(parts() == 1 ? 0 : kMaxLevelParts, levels_);
  job.parallel_for(tasks, real(total_levels(parts_) * width_), [&](Index task) {
    for (Index part = 1; part < parts(); ++part) {
      const LevelPart& rows = parts_[part];
      const Index first = std::max(rows.first_level, levels_ * task / tasks);
      const Index end = std::min(rows.end_level, levels_ * (task + 1) / tasks);
      if (first < end)
        add_multiple(1.0, sums[part][first - rows.first_level], (end - first) * width_,
                     sums[0][first]);
    }
  });
  return std::move(sums[0]);
}

SlabOfRows::SlabOfRows(const Dataset& data, const Scaling& scaling)
    : data_(data),
      shift_(scaling.shift),
      scale_(scaling.scales()),
      slab_(width_of(data) / kGroupColumns, kernels::kGroupStride) {
  double* ones = slab_[data.columns() / kGroupColumns] + (data.columns() % kGroupColumns);
  for (Index i = 0; i < kernels::kSlabRows; ++i) ones[i * kGroupColumns] = 1;
}

double* SlabOfRows::read(Index row, Index count) {
  const Index d = data_.X.cols();
  data_.X.pack_slab(row, count, scale_.data(), shift_.data(), nullptr, 0, slab_[0]);
  data_.y.pack_slab(row, count, scale_.data() + d, shift_.data() + d, nullptr, d, slab_[0]);
  return slab_[0];
}

}  // namespace linregc
