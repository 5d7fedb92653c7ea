// What the machine and the environment allow this process: threads and memory.
#pragma once

#include <memory>

namespace linregc {

// The bytes that the process may map (ulimit -v and -d), or infinity.
double address_space_limit();

// Throws OutOfMemory, naming `purpose`, if `bytes` is more than the process can ever have. Without
// this an overcommitting system grants the allocation and kills the process as it fills.
void require_memory(double bytes, const char* purpose);

// Uninitialised memory, aligned to a cache line. Where the system has huge pages it asks for them,
// since faulting in small ones can take as long as filling them.
class LargeBuffer {
 public:
  LargeBuffer() = default;
  LargeBuffer(double bytes, const char* purpose);

  [[nodiscard]] void* data() const { return data_; }

 private:
  std::unique_ptr<char[]> storage_;
  void* data_ = nullptr;
};

}  // namespace linregc
