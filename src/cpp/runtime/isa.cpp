#include "runtime/isa.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "linregc/common.hpp"

#if defined(LINREGC_X86_64) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace linregc {
namespace {

constexpr std::array<const char*, 3> kNames = {"baseline", "avx2", "avx512"};

Isa best_isa() {
  bool avx2 = false;
  bool avx512 = false;
#if defined(LINREGC_X86_64) && defined(_MSC_VER)
  int basic[4];
  int extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  const auto has = [](auto bits, unsigned wanted) { return (bits & wanted) == wanted; };
  constexpr unsigned kOsSavesRegisters = 1U << 27;
  constexpr unsigned kFma = 1U << 12;
  constexpr unsigned kAvx2 = 1U << 5;
  constexpr unsigned kAvx512 = 0xd0030000;  // F, DQ, CD, BW, VL
  constexpr unsigned kYmmRegisters = 0x6;
  constexpr unsigned kZmmRegisters = 0xe6;
  const auto saved_registers = has(basic[2], kOsSavesRegisters) ? _xgetbv(0) : 0;
  avx2 = has(saved_registers, kYmmRegisters) && has(basic[2], kFma) && has(extended[1], kAvx2);
  avx512 = has(saved_registers, kZmmRegisters) && has(extended[1], kAvx512);
#elif defined(LINREGC_X86_64)
  __builtin_cpu_init();
  avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#endif
  if (!avx2) return Isa::baseline;
  return avx512 ? Isa::avx512 : Isa::avx2;
}

int choose_isa() {
  const int best = static_cast<int>(best_isa());
  // NOLINTNEXTLINE(concurrency-mt-unsafe): we never change the environment
  const char* variable = std::getenv("LINREGC_ISA");
  const std::string wanted = variable == nullptr ? "" : variable;
  if (wanted.empty()) return best;
  for (int isa = 0; isa < static_cast<int>(kNames.size()); ++isa) {
    if (wanted != kNames[isa]) continue;
    if (isa <= best) return isa;
    throw InputError("LINREGC_ISA is " + wanted + ", which this CPU lacks; its best is " +
                     kNames[best]);
  }
  throw InputError("LINREGC_ISA must be baseline, avx2 or avx512, not \"" + wanted + '"');
}

}  // namespace

Isa active_isa() {
  static std::atomic<int> chosen{-1};
  if (chosen < 0) chosen = choose_isa();
  return static_cast<Isa>(chosen.load());
}

const char* instruction_set() { return kNames[static_cast<int>(active_isa())]; }

}  // namespace linregc
