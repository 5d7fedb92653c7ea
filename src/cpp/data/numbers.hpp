// Requests and sums as plain numbers, in which form they travel between parts of the rows.
#pragma once

#include <vector>

#include "data/dataset.hpp"

namespace linregc {

// Reads numbers that a caller has carried, and may have mixed up.
class NumberReader {
 public:
  NumberReader(const std::vector<double>& numbers, const char* complaint)
      : numbers_(numbers), complaint_(complaint) {}

  void require(bool holds) const {
    if (!holds) throw InputError(complaint_);
  }
  double next() {
    require(at_ < length(numbers_));
    return numbers_[at_++];
  }
  Index whole(Index low, Index high) {
    const double value = next();
    require(value >= real(low) && value <= real(high));
    return static_cast<Index>(value);
  }
  Index count() { return whole(0, length(numbers_)); }
  std::vector<double> list() {
    std::vector<double> values(count());
    for (double& value : values) value = next();
    return values;
  }
  [[nodiscard]] bool is_at_end() const { return at_ == length(numbers_); }

 private:
  const std::vector<double>& numbers_;
  const char* complaint_;
  Index at_ = 0;
};

template <class T>
void append_list(const std::vector<T>& values, std::vector<double>& out) {
  out.push_back(real(length(values)));
  for (const T value : values) out.push_back(static_cast<double>(value));
}

}  // namespace linregc
