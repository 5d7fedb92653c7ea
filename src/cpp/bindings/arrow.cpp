#include "bindings/arrow.hpp"

#include <array>
#include <string>
#include <string_view>

namespace linregc::bindings {

namespace py = pybind11;

// These three are fixed by https://arrow.apache.org/docs/format/CStreamInterface.html.
struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

namespace {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

struct Format {
  std::string_view code;
  Dtype dtype;
  Index bytes;  // 0 for bits, which Chunk::first_bit places
};

constexpr std::array<Format, 11> kFormats{{{"g", Dtype::float64, 8},
                                           {"f", Dtype::float32, 4},
                                           {"c", Dtype::int8, 1},
                                           {"s", Dtype::int16, 2},
                                           {"i", Dtype::int32, 4},
                                           {"l", Dtype::int64, 8},
                                           {"C", Dtype::uint8, 1},
                                           {"S", Dtype::uint16, 2},
                                           {"I", Dtype::uint32, 4},
                                           {"L", Dtype::uint64, 8},
                                           {"b", Dtype::bit, 0}}};

void require_success(ArrowArrayStream* stream, int status) {
  if (status == 0) return;
  const char* cause = stream->get_last_error(stream);
  throw py::value_error(std::string("cannot read an Arrow column: ") +
                        (cause == nullptr ? "its library gave no reason" : cause));
}

Format format_of(ArrowArrayStream* stream) {
  ArrowSchema schema{};
  require_success(stream, stream->get_schema(stream, &schema));
  const std::string code = schema.format;
  schema.release(&schema);
  for (const Format& format : kFormats)
    if (format.code == code) return format;
  throw py::type_error("expected an Arrow column of numbers, not of the format " + code);
}

// Null at the end of the stream.
std::shared_ptr<ArrowArray> next_array(ArrowArrayStream* stream) {
  const std::shared_ptr<ArrowArray> array(new ArrowArray{}, [](ArrowArray* owned) {
    if (owned->release != nullptr) owned->release(owned);
    delete owned;
  });
  require_success(stream, stream->get_next(stream, array.get()));
  return array->release == nullptr ? nullptr : array;
}

}  // namespace

ArrowColumn::ArrowColumn(const py::capsule& capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  const Format format = format_of(stream);
  column_.dtype = format.dtype;
  while (const std::shared_ptr<ArrowArray> array = next_array(stream)) {
    if (array->length == 0) continue;
    Chunk chunk;
    chunk.data = static_cast<const char*>(array->buffers[1]) + (array->offset * format.bytes);
    chunk.rows = array->length;
    if (array->null_count != 0) chunk.valid = static_cast<const std::uint8_t*>(array->buffers[0]);
    chunk.first_bit = array->offset;
    column_.chunks.push_back(chunk);
    arrays_.push_back(array);
  }
}

}  // namespace linregc::bindings
