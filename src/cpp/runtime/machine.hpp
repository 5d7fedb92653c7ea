// What the machine and the environment allow this process: threads and memory.
#pragma once

#include <memory>

namespace linregc {

// The bytes that the process may map (ulimit -v and -d), or infinity.
double address_space_limit();

// Throws OutOfMemory, naming `purpose`, if `bytes` is more than the process can ever have. Without
// this an overcommitting system grants the allocation and kills the process as it fills.
void require_memory(double bytes, const char* purpose);

// Asks for huge pages, where the system has them and the memory is large enough. Faulting in small
// ones can take as long as filling them.
void prefer_huge_pages(void* memory, std::size_t bytes);

// Zeros, aligned to a cache line. Large ones come fresh from the system, so a page costs nothing
// until some thread touches it.
void* allocate_zeros(std::size_t count, std::size_t size);
struct FreeZeros {
  void operator()(void* memory) const;
};

// Uninitialised memory, aligned to a cache line.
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
