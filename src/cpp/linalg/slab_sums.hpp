// One task's float64 products, for more columns than let a panel stay in the L1 cache.
#pragma once

#include "kernels/slab.hpp"
#include "linalg/matrix.hpp"

namespace linregc {

class SlabSums {
 public:
  explicit SlabSums(const kernels::Strip& strip)
      : recent_(strip),
        slab_size_(divide_up(strip.last, kernels::kGroupColumns) * kernels::kGroupStride),
        // Sums too many for the L2 cache are visited once for all the slabs of a block.
        depth_(exceeds_l2_cache(strip) ? kernels::kBlockRows : kernels::kSlabRows),
        storage_((depth_ / kernels::kSlabRows * slab_size_) + size_of(strip)) {
    recent_.hi = slab(depth_);
  }

  // The rows that are packed at once, and the slab that starts at one of them.
  [[nodiscard]] Index depth() const { return depth_; }
  double* slab(Index row) { return storage_.data() + (row / kernels::kSlabRows * slab_size_); }

  // Adds the products of so many packed rows. Returns whether the sums must now be carried.
  bool add(Index rows, const kernels::Addresses& ahead) {
    // A sum takes 64 roundings within a slab, and this many more before it moves to double-double.
    constexpr Index kSlabsBetweenCarries = 32;
    kernels_.add_products({slab(0), rows, slab_size_}, recent_, ahead);
    slabs_ += depth_ / kernels::kSlabRows;
    return slabs_ % kSlabsBetweenCarries == 0;
  }

  // Moves `count` sums of row i, from column j on, to double-double.
  void carry(Index i, Index j, Index count, DD* sums) {
    kernels_.carry(recent_.hi + place_in(recent_, i, j), count, sums);
  }

 private:
  static bool exceeds_l2_cache(const kernels::Strip& strip) {
    constexpr Index kDoublesInL2 = 60'000;
    return strip.stride > kernels::kMaxCachedStride && size_of(strip) > kDoublesInL2;
  }
  static Index size_of(const kernels::Strip& strip) {
    return round_up(strip.last - strip.first, kernels::kGroupColumns) * strip.stride;
  }

  const kernels::SlabKernels& kernels_ = kernels::active<kernels::SlabKernels>();
  kernels::Strip recent_;
  Index slab_size_;
  Index depth_;
  Zeros<double> storage_;
  Index slabs_ = 0;
};

}  // namespace linregc
