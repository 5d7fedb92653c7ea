// Measures the two things that bound a fit: how fast memory can be read, and the peak rate of fused
// multiply-adds. limit.py compiles this for the machine at hand.
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int kBytes = 64;
#elif defined(__AVX__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
using Vec = double __attribute__((vector_size(kBytes)));
constexpr std::int64_t kLanes = kBytes / 8;

template <class Work>
double on_threads(int threads, const Work& work) {
  std::vector<double> results(threads);
  std::vector<std::thread> pool;
  for (int t = 1; t < threads; ++t) pool.emplace_back([&, t] { results[t] = work(t); });
  double total = work(0);
  for (std::thread& thread : pool) thread.join();
  for (const double result : results) total += result;
  return total;
}

}  // namespace

// Reads four streams on each thread, which keeps more requests in flight than one does.
extern "C" double read_all(const double* data, std::int64_t size, int threads) {
  const std::int64_t stream = size / threads / 4;
  return on_threads(threads, [&](std::int64_t thread) {
    Vec sums[4] = {};
    for (std::int64_t i = 0; i + kLanes <= stream; i += kLanes) {
      for (int s = 0; s < 4; ++s) {
        Vec value;
        std::memcpy(&value, data + (((4 * thread) + s) * stream) + i, sizeof value);
        sums[s] += value;
      }
    }
    const Vec sum = sums[0] + sums[1] + sums[2] + sums[3];
    return sum[0] + sum[kLanes - 1];
  });
}

extern "C" double multiply_add(std::int64_t flops, double factor, int threads) {
  constexpr int kChains = 12;
  return on_threads(threads, [&](int /*thread*/) {
    Vec chains[kChains];
    for (int c = 0; c < kChains; ++c) chains[c] = Vec{} + (factor * c);
    for (std::int64_t i = flops / (2 * kLanes * kChains * threads); i > 0; --i) {
      for (Vec& chain : chains) chain = (chain * factor) + factor;
    }
    double sum = 0;
    for (const Vec& chain : chains) {
      for (int lane = 0; lane < kLanes; ++lane) sum += chain[lane];
    }
    return sum;
  });
}
