// The C API's tables.
#include "c_api/translate.hpp"
#include "data/checks.hpp"

using namespace linregc;
using namespace linregc::c_api;

namespace {

Column column_of(const char* name, int dtype, const linregc_chunk* chunks, Index count) {
  require_count("count", count);
  Column column;
  column.dtype = checked_dtype(name, dtype, Dtype::bit);
  for (Index c = 0; c < count; ++c) {
    const linregc_chunk& chunk = required(name, chunks)[c];
    column.chunks.push_back({chunk.data, chunk.rows, chunk.stride, chunk.valid, chunk.first_bit});
  }
  return column;
}

Column column_of(const char* name, const linregc_matrix& vector) {
  if (vector.cols != 1) throw InputError(std::string(name) + " must have one column");
  const linregc_chunk chunk{vector.data, vector.rows, vector.row_stride, nullptr, 0};
  return column_of(name, vector.dtype, &chunk, 1);
}

template <class Make>
linregc_status add(linregc_table* table, linregc_message* message, const Make& make_part) {
  return guarded(message, [&] {
    required("table", table)->table.add(make_part());
    return std::string();
  });
}

}  // namespace

linregc_status linregc_table_create(int64_t rows, linregc_table** created,
                                    linregc_message* message) {
  return guarded(message, [&] {
    linregc_table*& out = *required("created", created);
    out = new linregc_table{Table(rows)};
    return std::string();
  });
}

void linregc_table_free(linregc_table* table) { delete table; }

linregc_status linregc_table_add_column(linregc_table* table, int dtype,
                                        const linregc_chunk* chunks, int64_t count,
                                        linregc_message* message) {
  return add(table, message, [&] { return column_of("chunks", dtype, chunks, count); });
}

linregc_status linregc_table_add_factor(linregc_table* table, int dtype, const linregc_chunk* codes,
                                        int64_t count, int64_t levels, int64_t base,
                                        linregc_message* message) {
  return add(table, message,
             [&] { return factor(column_of("codes", dtype, codes, count), levels, base); });
}

linregc_status linregc_table_add_csr(linregc_table* table, int64_t cols, linregc_matrix starts,
                                     linregc_matrix indices, linregc_matrix values,
                                     linregc_message* message) {
  return add(table, message, [&] {
    return Csr{cols, column_of("starts", starts), column_of("indices", indices),
               column_of("values", values)};
  });
}

linregc_matrix linregc_table_view(const linregc_table* table) {
  const MatrixView view = table == nullptr ? MatrixView() : table->table.view();
  return {table, LINREGC_TABLE, view.rows, view.cols, 0, 0};
}
