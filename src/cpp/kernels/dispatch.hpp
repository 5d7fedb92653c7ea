// Each .cpp file in this folder is compiled once for each instruction set, and defines one table of
// function pointers, declared in the header of the same name.
//
// The linker may pick any copy of an inline function or template, the AVX one included. So kernels
// live in an anonymous namespace and call no inline function of external linkage: nothing from std
// but the C library, and no member function of a shared struct.
#pragma once

#include "runtime/isa.hpp"

namespace linregc::kernels {

// A kernel source specialises this for its table and Isa::LINREGC_ISA.
template <class Table, Isa isa>
const Table& table_for();

template <class Table>
const Table& active() {
  [[maybe_unused]] const Isa isa = active_isa();
#ifdef LINREGC_X86_64
  if (isa == Isa::avx512) return table_for<Table, Isa::avx512>();
  if (isa == Isa::avx2) return table_for<Table, Isa::avx2>();
#endif
  return table_for<Table, Isa::baseline>();
}

}  // namespace linregc::kernels
