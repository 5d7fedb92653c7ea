#include "kernels/walk.hpp"

#include "kernels/panel.hpp"
#include "kernels/rows.hpp"

namespace linregc::kernels {
namespace {

constexpr std::uintptr_t kPrefetchBytes = 4096;  // far enough ahead to hide the latency of memory

Vec magnitude(Vec x) { return bit_cast<Vec>(bit_cast<Mask>(x) & INT64_MAX); }

// The products are those of the plain loop, and only their order differs. Two sums of n terms then
// differ by less than n * 2^-52 times the sum of their sizes, even if they are subnormal. `Whole`
// is the number of vectors that a row fills, or -1 if that is not known.
template <int Whole>
Walked walk_with(const PlainRows& rows, const std::int8_t* signs, double constant,
                 Index max_updates, double* weights, Index* updated) {
  constexpr double kCannotOverflow = 1e300;
  const Index whole = (Whole < 0 ? rows.cols / kLanes : Whole) * kLanes;
  const Index count = rows.count;
  const Index stride = rows.stride;
  const double relative_error = 0x1p-51 * static_cast<double>(rows.cols + 1);
  double lanes[kLanes];
  for (int i = 0; i < kLanes; ++i) lanes[i] = static_cast<double>(whole + i - rows.cols);
  const Mask in_row = load(lanes) < Vec{};
  const Vec after_row = select(load(lanes) == Vec{}, splat(constant), Vec{});

  // The weights of short rows stay in registers.
  Vec in_registers[Whole > 0 ? Whole : 1];
  for (int v = 0; v < Whole; ++v) in_registers[v] = load(weights + (v * kLanes));
  const auto weights_at = [&](Index j) {
    return Whole < 0 ? load(weights + j) : in_registers[j / kLanes];
  };
  Vec last_weights = load(weights + whole);
  const double* x = rows.data;
  Index row = 0;
  Index updates = 0;
  for (; row < count && updates < max_updates; ++row, x += stride) {
    prefetch(bit_cast<std::uintptr_t>(x + whole) + kPrefetchBytes);
    const Vec last = select(in_row, load(x + whole), after_row);
    Vec sums = last * last_weights;
    Vec sizes = magnitude(sums);
    for (Index j = 0; j < whole; j += kLanes) {
      prefetch(bit_cast<std::uintptr_t>(x + j) + kPrefetchBytes);
      const Vec products = load(x + j) * weights_at(j);
      sums += products;
      sizes += magnitude(products);
    }
    const double sign = signs[row];
    const Quad totals = sum_each(sums, sizes, sums, sizes);
    const double margin = sign * totals[0];
    const double absolute_sum = totals[1];
    if (!(absolute_sum < kCannotOverflow)) break;
    const double error_bound = relative_error * absolute_sum;
    if (margin > error_bound) continue;  // surely right
    if (-margin <= error_bound) break;   // in doubt
    for (Index j = 0; j < whole; j += kLanes) {
      const Vec moved = mul_add(load(x + j), splat(sign), weights_at(j));
      if constexpr (Whole > 0) in_registers[j / kLanes] = moved;
      store(weights + j, moved);
    }
    last_weights = mul_add(last, splat(sign), last_weights);
    updated[updates++] = row;
  }
  store(weights + whole, last_weights);
  return {row, updates};
}

Walked walk(const PlainRows& rows, const std::int8_t* signs, double constant, Index max_updates,
            double* weights, Index* updated) {
  constexpr Index kUnrolled = 6;
  constexpr decltype(&walk) kWalks[kUnrolled + 1] = {walk_with<0>, walk_with<1>, walk_with<2>,
                                                     walk_with<3>, walk_with<4>, walk_with<5>,
                                                     walk_with<-1>};
  const Index whole = rows.cols / kLanes;
  return kWalks[whole < kUnrolled ? whole : kUnrolled](rows, signs, constant, max_updates, weights,
                                                       updated);
}

void standardise(const PlainRows& rows, const double* scale, const double* mean,
                 const double* deviation, double* out, Index out_stride) {
  const Index cols = rows.cols;
  for (Index i = 0; i < rows.count; ++i, out += out_stride) {
    const double* x = rows.data + (i * rows.stride);
    Index j = 0;
    for (; j + kLanes <= cols; j += kLanes)
      store(out + j, ((load(x + j) * load(scale + j)) - load(mean + j)) / load(deviation + j));
    for (; j < cols; ++j) out[j] = ((x[j] * scale[j]) - mean[j]) / deviation[j];
  }
}

void unpack(const double* panel, Index count, Index cols, double* out, Index out_stride) {
  for (Index i = 0; i < count; i += 2, out += 2 * out_stride) {
    for (Index j = 0; j < cols; j += 4) {
      Quad upper;
      Quad lower;
      load_pair(panel + (j * kColumnStride) + i, kColumnStride, upper, lower);
      store(out + j, upper);
      store(out + out_stride + j, lower);
    }
  }
}

constexpr WalkKernels kTable{walk, standardise, unpack};

}  // namespace

template <>
const WalkKernels& table_for<WalkKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
