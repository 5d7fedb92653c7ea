#include "kernels/convert.hpp"

namespace linregc::kernels {
namespace {

template <class T, class Convert>
void each(const Elements from, double* __restrict out, const Convert& convert) {
  const T* data = static_cast<const T*>(from.data);
  for (Index run = 0; run < from.runs; ++run, data += from.run_stride, out += from.count) {
    if (from.index != nullptr) {
      for (Index i = 0; i < from.count; ++i) out[i] = convert(data[from.index[i] * from.stride]);
    } else if (from.stride == 1) {
      for (Index i = 0; i < from.count; ++i) out[i] = convert(data[i]);
    } else {
      for (Index i = 0; i < from.count; ++i) out[i] = convert(data[i * from.stride]);
    }
  }
}

template <class T>
void convert_from(const Elements& from, bool low, double* out) {
  if (!low) return each<T>(from, out, [](T x) { return static_cast<double>(x); });
  each<T>(from, out, []([[maybe_unused]] T x) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      const T last = x & 0xffff;  // both parts are exact in float64, and so is each step
      return (static_cast<double>(x - last) - static_cast<double>(x)) + static_cast<double>(last);
    } else {
      return 0.0;
    }
  });
}

void convert(const Elements& from, bool low, double* out) {
  constexpr decltype(&convert) kByType[] = {
      convert_from<double>,       convert_from<float>,         convert_from<std::int8_t>,
      convert_from<std::int16_t>, convert_from<std::int32_t>,  convert_from<std::int64_t>,
      convert_from<std::uint8_t>, convert_from<std::uint16_t>, convert_from<std::uint32_t>,
      convert_from<std::uint64_t>};
  kByType[static_cast<int>(from.dtype)](from, low, out);
}

constexpr ConvertKernels kTable{convert};

}  // namespace

template <>
const ConvertKernels& table_for<ConvertKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
