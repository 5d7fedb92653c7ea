// The instruction set that the kernels run on.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#define LINREGC_X86_64
#endif

namespace linregc {

// Each includes those before it.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

// Chosen at first use. Throws InputError if LINREGC_ISA names one that the CPU lacks.
Isa active_isa();

}  // namespace linregc
