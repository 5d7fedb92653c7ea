#include "linalg/float32_gram.hpp"

#include <utility>

namespace linregc {
namespace {

using kernels::kBand;
using kernels::kBlockEntries;
using kernels::kBlockRows;

// So many rows repay a visit to all the sums.
constexpr Index kRowsPackedAtOnce = 8 * kBlockRows;

}  // namespace

Float32Gram::Float32Gram(Index rows, Index cols, Pack pack)
    : rows_(rows),
      cols_(cols),
      bands_(divide_up(cols, kBand)),
      depth_(std::min(kRowsPackedAtOnce, round_up(rows, kBlockRows))),
      pack_(std::move(pack)),
      packed_(real(bands_ * kBand * depth_) * sizeof(float), "a block of rows"),
      sums_(band_start(bands_)) {}

float* Float32Gram::packed(Index band) const {
  return static_cast<float*>(packed_.data()) + (band * kBand * depth_);
}

void Float32Gram::pack_blocks(const Index* blocks, Index count, Job& job) {
  job.parallel_for(count * bands_, real(count * kBlockRows * cols_), [&](Index task) {
    const Index band = task % bands_;
    const Index row = blocks[task / bands_] * kBlockRows;
    const Index rows = std::min(kBlockRows, rows_ - row);
    float* to = packed(band) + (task / bands_ * kBlockRows * kBand);
    pack_(row, rows, band * kBand, to);
    std::fill(to + (rows * kBand), to + (kBlockRows * kBand), 0.0F);
  });
}

void Float32Gram::add_packed(Index rows, Job& job) {
  const auto& float32 = kernels::active<kernels::Float32Kernels>();
  const Index tasks = band_start(bands_) / kBlockEntries;
  job.parallel_for(tasks, real(rows) * square(real(cols_)) / 32, [&](Index task) {
    const Index at = task * kBlockEntries;
    Index right = 0;
    while (band_start(right + 1) <= at) ++right;
    const Index left = (at - band_start(right)) / kBlockEntries;
    alignas(64) std::array<float, kBlockEntries> block{};
    float32.add_products(packed(left), packed(right), rows,
                         std::min(kBand, cols_ - (right * kBand)), block.data());
    float32.carry(block.data(), sums_.data() + at);
    job.checkpoint();
  });
}

void Float32Gram::add(const std::vector<Index>& blocks, Job& job) {
  const Index rounds = divide_up(length(blocks) * kBlockRows, depth_);
  job.expect_rows(length(blocks) * kBlockRows);
  for (Index round = 0; round < rounds; ++round) {
    const Index first = length(blocks) * round / rounds;
    const Index count = (length(blocks) * (round + 1) / rounds) - first;
    pack_blocks(&blocks[first], count, job);
    add_packed(count * kBlockRows, job);
    job.finish_rows(count * kBlockRows);
  }
}

std::vector<double> Float32Gram::times(const std::vector<double>& v) const {
  std::vector<double> image(cols_);
  for (Index first = 0; first < cols_; first += kBand) {
    const Index last = std::min(cols_, first + kBand);
    for (Index i = 0; i + 1 < last; ++i) {
      const Index j = std::max(first, i + 1);
      const double* row = band(first / kBand) + (i * kBand) + (j - first);
      image[i] += dot(row, &v[j], last - j);
      add_multiple(v[i], row, last - j, &image[j]);
    }
  }
  for (Index i = 0; i < cols_; ++i) image[i] += (*this)(i, i) * v[i];
  return image;
}

}  // namespace linregc
