// What the machine and the environment allow this process: threads and memory.
#pragma once

namespace linregc {

// Throws OutOfMemory, naming `purpose`, if `bytes` is more than the process can ever have. Without
// this an overcommitting system grants the allocation and kills the process as it fills.
void require_memory(double bytes, const char* purpose);

}  // namespace linregc
