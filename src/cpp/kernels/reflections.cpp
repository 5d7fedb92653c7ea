#include "kernels/reflections.hpp"

#include "kernels/simd.hpp"

namespace linregc::kernels {
namespace {

void update_and_multiply(double* A, Index stride, Index size, const double* v, const double* w,
                         const double* u, double* out) {
  constexpr double kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (Index i = 0; i < size; ++i) {
    double* row = A + (i * stride);
    const Vec minus_v = splat(-v[i]);
    const Vec minus_w = splat(-w[i]);
    const Vec own_u = splat(u[i]);
    const auto updated = [&](Index j) {
      return mul_add(minus_v, load(w + j), mul_add(minus_w, load(v + j), load(row + j)));
    };
    Vec sums{};
    Index j = 0;
    for (; j + kLanes <= i; j += kLanes) {
      const Vec entries = updated(j);
      store(row + j, entries);
      sums = mul_add(entries, load(u + j), sums);
      store(out + j, mul_add(entries, own_u, load(out + j)));
    }
    // The last vector holds the diagonal, where the row's own sum goes.
    const Vec place = load(kPlaces) - splat(static_cast<double>(i - j));
    const Vec entries = select(place <= Vec{}, updated(j), Vec{});
    store(row + j, entries);
    const Vec own_sum = splat(sum_lanes(mul_add(entries, load(u + j), sums)));
    store(out + j, load(out + j) + select(place == Vec{}, own_sum, entries * own_u));
  }
}

// Each reflection is applied in the same pass that takes the next one's product with x.
void reflect(const double* reflectors, Index stride, Index size, bool upwards, double* x) {
  const double* last = reflectors;
  Vec multiplier{};
  for (Index k = 0; k <= size; ++k) {
    const Index i = upwards ? k : size - 1 - k;
    const double* next = k < size ? reflectors + (i * stride) : last;
    const auto reflected = [&](Index j) {
      const Vec entries = mul_add(multiplier, load(last + j), load(x + j));
      store(x + j, entries);
      return entries;
    };
    const Index length = upwards ? i : i + 1;  // of the longer of the two
    Vec even{};
    Vec odd{};
    Index j = 0;
    for (; j + kLanes < length; j += 2 * kLanes) {
      even = mul_add(load(next + j), reflected(j), even);
      odd = mul_add(load(next + j + kLanes), reflected(j + kLanes), odd);
    }
    if (j < length) even = mul_add(load(next + j), reflected(j), even);
    multiplier = splat(-sum_lanes(even + odd));
    last = next;
  }
}

constexpr ReflectionKernels kTable{update_and_multiply, reflect};

}  // namespace

template <>
const ReflectionKernels& table_for<ReflectionKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
