#include "bindings/borrowed.hpp"

#include <pybind11/numpy.h>

#include "bindings/arrow.hpp"

namespace linregc::bindings {
namespace {

namespace py = pybind11;

// A field of a named tuple.
py::handle field(py::handle tuple, int position) {
  const py::handle value = PyTuple_GetItem(tuple.ptr(), position);
  if (!value) throw py::error_already_set();
  return value;
}

Dtype integer_dtype(py::ssize_t bytes, bool is_signed) {
  if (bytes == 1) return is_signed ? Dtype::int8 : Dtype::uint8;
  if (bytes == 2) return is_signed ? Dtype::int16 : Dtype::uint16;
  if (bytes == 4) return is_signed ? Dtype::int32 : Dtype::uint32;
  return is_signed ? Dtype::int64 : Dtype::uint64;
}

Dtype dtype_of_array(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const bool aligned = (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0;
  if (aligned && array.ndim() >= 1 && array.ndim() <= 2) {
    // By size, since np.longdouble is float64 under another name on Windows and Apple's ARM.
    if (dtype.kind() == 'f' && dtype.itemsize() == 8) return Dtype::float64;
    if (dtype.kind() == 'f' && dtype.itemsize() == 4) return Dtype::float32;
    const bool is_signed = dtype.kind() == 'i';
    if (is_signed || dtype.kind() == 'u' || dtype.kind() == 'b')
      return integer_dtype(dtype.itemsize(), is_signed);
  }
  throw py::type_error("expected an aligned array of real numbers, of 1 or 2 dimensions");
}

MatrixView view_of(const py::array& array) {
  MatrixView view;
  view.dtype = dtype_of_array(array);
  const bool flat = array.ndim() == 1;
  const py::ssize_t size = array.itemsize();
  view.data = array.data();
  view.rows = array.shape(0);
  view.cols = flat ? 1 : array.shape(1);
  view.row_stride = array.strides(0) / size;
  view.col_stride = flat ? 1 : array.strides(1) / size;
  return view;
}

// The memory of a contiguous array of one dimension.
template <class T>
std::pair<const T*, Index> span_of(py::handle values) {
  if (!py::isinstance<py::array_t<T, py::array::c_style>>(values))
    throw py::type_error("expected a contiguous array of another type");
  const auto array = py::reinterpret_borrow<py::array>(values);
  return {static_cast<const T*>(array.data()), array.size()};
}

Column to_column(py::handle given) {
  const py::handle values = field(given, 0);
  if (!py::isinstance<py::array>(values)) return values.cast<const ArrowColumn&>().column();
  const MatrixView view = view_of(py::reinterpret_borrow<py::array>(values));
  Chunk chunk{view.data, view.rows, view.row_stride};
  if (!field(given, 1).is_none()) chunk.missing = span_of<bool>(field(given, 1)).first;
  Column column;
  column.dtype = view.dtype;
  column.chunks = {chunk};
  column.epsilon = field(given, 2).cast<double>();
  return column;
}

Factor to_factor(py::handle given) {
  Factor factor;
  factor.codes = to_column(field(given, 0));
  const auto [dummies, codes] = span_of<Index>(field(given, 1));
  factor.dummy_of_code.assign(dummies, dummies + codes);
  factor.dummies = field(given, 2).cast<Index>();
  for (const py::handle column : field(given, 3)) factor.multipliers.push_back(to_column(column));
  return factor;
}

void add_part(Table& table, py::handle part) {
  if (!py::isinstance<py::tuple>(field(part, 0))) {
    table.add(to_column(part));
  } else if (!py::isinstance<py::tuple>(field(part, 1))) {
    table.add(to_factor(part));
  } else {
    table.add(Csr{field(part, 3).cast<Index>(), to_column(field(part, 0)),
                  to_column(field(part, 1)), to_column(field(part, 2))});
  }
}

std::string to_utf8(py::handle text) {
  const auto bytes = py::reinterpret_steal<py::bytes>(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace"));
  if (!bytes) throw py::error_already_set();
  return bytes;
}

}  // namespace

Borrowed::Borrowed(py::handle table) {
  if (table.is_none()) return;
  const bool bare = !py::isinstance<py::tuple>(table);
  borrow_values(bare ? table : field(table, 0));
  if (bare) return;
  if (!field(table, 1).is_none()) {
    for (const py::handle name : field(table, 1)) names_.push_back(to_utf8(name));
    names_.resize(view.cols);
    for (const std::string& name : names_) name_pointers_.push_back(name.c_str());
    view.names = name_pointers_.data();
  }
  if (!field(table, 2).is_none()) {
    const auto [first, count] = span_of<double>(field(table, 2));
    epsilon_.assign(first, first + count);
    epsilon_.resize(view.cols);
    view.epsilon = epsilon_.data();
  }
  if (!field(table, 3).is_none())
    std::tie(view.skipped, view.skipped_count) = span_of<Index>(field(table, 3));
}

void Borrowed::borrow_values(py::handle values) {
  if (!py::isinstance<py::tuple>(values)) {
    const auto array = values.cast<py::array>();
    view = view_of(array);
    flat = array.ndim() == 1;
    return;
  }
  const py::handle shape = field(values, 1);
  Table& table = parts_.emplace(field(shape, 0).cast<Index>());
  for (const py::handle part : field(values, 0)) add_part(table, part);
  view = table.view();
  flat = py::len(shape) == 1;
}

}  // namespace linregc::bindings
